"""One uploaded workbook, with its attachments, its mapping and its filing. Its folder is a stored format:

upload.json     the record below
version-N/      the workbook; each correction makes a new version
attachments/
"""

import shutil
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import BaseModel

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config.sheet_mapping import folded
from captcha_pipeline.operations.form_description import FormField
from captcha_pipeline_client import batches
from captcha_pipeline_client.batches import Choices, Destination, Filing, Plan, Review
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from captcha_pipeline_client.sheets.headings import key_named
from captcha_pipeline_client.sheets.overview import SheetOverview, look_into
from captcha_pipeline_client.sheets.results_file import ResultsFile, results_suffix
from captcha_pipeline_client.sheets.whole_files import replacing
from captcha_pipeline_client.uploads.file_names import Arriving, store

_RECORD = "upload.json"


class UploadRecord(BaseModel):
    name: str
    uploaded_at: datetime
    mapping: SheetMapping
    version: int = 1
    is_mapped: bool = False  # a person has confirmed the mapping, or chosen a saved one
    form_fields: list[FormField] | None = None
    allows_repeats: bool = False
    filings: int = 0  # how many were started


class Upload:
    """For any thread. Every method may raise UserError."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        self.record = UploadRecord.model_validate_json((folder / _RECORD).read_bytes())
        self.filing: Filing | None = None  # the latest of this process
        self._lock = threading.RLock()
        self._jobs: JobFile | None = None
        self._preview: Review | None = None
        self._cleared_with: list[str] | None = None  # the notes of a plan that had no stop

    @classmethod
    def create(cls, folder: Path, workbook: Arriving, attachments: Sequence[Arriving], mapping: SheetMapping) -> Self:
        store([workbook], folder / "version-1")
        (folder / "attachments").mkdir(mode=0o700)
        store(attachments, folder / "attachments")
        look_into(folder / "version-1" / workbook.name, mapping.encoding)
        _write(folder, UploadRecord(name=workbook.name, uploaded_at=datetime.now(UTC), mapping=mapping))
        return cls(folder)

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / _RECORD).is_file()

    @property
    def uploaded_at(self) -> datetime:
        return self.record.uploaded_at

    @property
    def path(self) -> Path:
        return self.folder / f"version-{self.record.version}" / self.record.name

    @property
    def is_being_filed(self) -> bool:
        return self.filing is not None and not self.filing.wait(0)

    def sheets(self) -> list[SheetOverview]:
        return look_into(self.path, self.record.mapping.encoding)

    def jobs(self) -> JobFile:
        with self._lock:
            if self._jobs is None:
                self._jobs = self._read(self.path)
            return self._jobs

    def change(self, **keys: Any) -> None:
        """Of its record. What was read with the earlier one is dropped."""
        with self._lock:
            self.require_at_rest()
            self._save(**keys)
            self._jobs = self._preview = self._cleared_with = self.filing = None

    def attach(self, attachments: Sequence[Arriving]) -> None:
        with self._lock:
            self.require_at_rest()
            store(attachments, self.folder / "attachments")
            self.change()

    def editable_cells(self, job_id: str) -> dict[str, str]:
        """By heading. The id is not among them: under another one, the row would be a second job."""
        id_column = folded(self.record.mapping.id_column or "")
        cells = self.jobs().cells_of(job_id)
        return {name: text for name, text in cells.items() if folded(name) != id_column and key_named(name) != "job_id"}

    def correct(self, job_id: str, cells: Mapping[str, str]) -> bool:
        """Whether anything was changed. A correction that makes the workbook unreadable is refused."""
        with self._lock:
            self.require_at_rest()
            jobs, earlier, version = self.jobs(), self.path, self.record.version + 1
            before = self.editable_cells(job_id)
            if edits := {name: text for name, text in cells.items() if text != before.get(name, text)}:
                path = self.folder / f"version-{version}" / self._name_for(jobs, "")
                shutil.rmtree(path.parent, ignore_errors=True)
                path.parent.mkdir(mode=0o700)
                ResultsFile(path, jobs).write({}, corrections={job_id: edits})
                corrected = self._read(path)
                self.change(version=version, name=path.name)
                self._jobs = corrected
                shutil.rmtree(earlier.parent)
            return bool(edits)

    def plan(self, destination: Destination) -> Plan:
        """It loads no page. The search for repeats can be slow, so once it has found none, only `start` repeats it."""
        with self._lock:
            cleared = self._cleared_with
            choices = Choices(allow_repeats=self.record.allows_repeats or cleared is not None, compare_forms=False)
            plan = batches.plan(self.jobs(), destination, choices)
            plan.notes = list(dict.fromkeys([*(cleared or []), *plan.notes]))
            self._cleared_with = None if plan.stops else plan.notes
            return plan

    def preview(self, plan: Plan) -> Review | None:
        """The form is loaded once for each row, however often that is shown. So a wrong password is tried once."""
        with self._lock:
            first = next((row.job_id for row in plan.starting), None)
            if not self._preview or self._preview.job_id != first:
                self._preview = batches.preview(plan)
            return self._preview

    def forget_preview(self) -> None:
        self._preview = None

    def start(self, destination: Destination, choices: Choices, *, filings_seen: int) -> bool:
        """False if another filing was started since the person looked, as by a double click or in another tab."""
        with self._lock:
            if filings_seen != self.record.filings or self.is_being_filed:
                return False
            plan = batches.plan(self.jobs(), destination, replace(choices, allow_repeats=self.record.allows_repeats))
            self._cleared_with = None if plan.stops else plan.notes
            self.filing = batches.start(plan, paced=True)
            self._save(filings=self.record.filings + 1)
            return True

    def results(self, destination: Destination) -> tuple[str, bytes]:
        """A name for the workbook with each row's result, and its content."""
        with self._lock, TemporaryDirectory(dir=self.folder) as scratch:
            path = Path(scratch, self._name_for(self.jobs(), " results"))
            batches.write_results(ResultsFile(path, self.jobs()), self.plan(destination).outcomes())
            return path.name, path.read_bytes()

    def require_at_rest(self) -> None:
        if self.is_being_filed:
            raise UserError("This workbook is being filed. Stop the batch first.")

    def plainly(self, message: object) -> str:
        """Its text, with the files named as their owner knows them."""
        return str(message).replace(f"{self.path.parent}/", "").replace(f"{self.folder}/", "")

    def _read(self, path: Path) -> JobFile:
        return JobFile(path, self.record.mapping.model_copy(update={"files_dir": str(self.folder / "attachments")}))

    def _name_for(self, jobs: JobFile, ending: str) -> str:
        return Path(self.record.name).stem.removesuffix(ending) + ending + results_suffix(jobs)

    def _save(self, **keys: Any) -> None:
        record = self.record.model_copy(update=keys)
        _write(self.folder, record)
        self.record = record


def _write(folder: Path, record: UploadRecord) -> None:
    with replacing(folder / _RECORD, like=folder.stat()) as draft:
        draft.write_text(record.model_dump_json(exclude_defaults=True), encoding="utf-8")
