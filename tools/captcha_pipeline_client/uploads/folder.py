"""The folder that holds the uploads, one subfolder each."""

import re
import secrets
import shutil
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets import SheetMapping
from captcha_pipeline_client.sheets.file_kinds import TEXT_SHEETS, WORKBOOKS
from captcha_pipeline_client.uploads.file_names import Arriving
from captcha_pipeline_client.uploads.upload import Upload

MAX_BYTES = 250_000_000  # of one request
MAX_FILES = 5000
KEPT_FOR = timedelta(days=14)  # since its last change or filing
SHEET_SUFFIXES = (*WORKBOOKS, *TEXT_SHEETS)
_ID = re.compile("[0-9a-f]{16}")


class Uploads:
    """For any thread. Each upload has one object, which knows whether it is being filed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open: dict[str, Upload] = {}
        self._lock = threading.Lock()

    def add(self, workbook: Arriving, attachments: Sequence[Arriving], mapping: SheetMapping) -> Upload:
        """Raises UserError, and then keeps nothing."""
        if Path(workbook.name).suffix.lower() not in SHEET_SUFFIXES or "/" in workbook.name:
            raise UserError(
                f'"{printable(workbook.name)}" is not a workbook. Choose an .xlsx, .xls, .ods or .csv file.'
            )
        folder = self.folder / secrets.token_hex(8)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700)
        try:
            upload = Upload.create(folder, workbook, attachments, mapping)
        except BaseException:
            shutil.rmtree(folder)
            raise
        return self._open.setdefault(upload.id, upload)

    def get(self, upload_id: str) -> Upload | None:
        with self._lock:
            if not (_ID.fullmatch(upload_id) and Upload.is_in(self.folder / upload_id)):
                return None
            if upload_id not in self._open:
                self._open[upload_id] = Upload(self.folder / upload_id)
            return self._open[upload_id]

    def newest_first(self) -> list[Upload]:
        found = filter(None, (self.get(folder.name) for folder in self._folders()))
        return sorted(found, key=lambda upload: upload.uploaded_at, reverse=True)

    def remove(self, upload: Upload) -> None:
        """Its jobs and their results stay in the database."""
        upload.require_at_rest()
        self._delete(upload.folder)

    def prune(self) -> None:
        """Also what a killed upload left behind."""
        for folder in self._folders():
            is_old = datetime.fromtimestamp(folder.stat().st_mtime, UTC) < datetime.now(UTC) - KEPT_FOR
            if is_old and not ((upload := self._open.get(folder.name)) and upload.is_being_filed):
                self._delete(folder)

    def _folders(self) -> list[Path]:
        return [path for path in self.folder.glob("*") if _ID.fullmatch(path.name)]

    def _delete(self, folder: Path) -> None:
        with self._lock:
            self._open.pop(folder.name, None)
            shutil.rmtree(folder, ignore_errors=True)
