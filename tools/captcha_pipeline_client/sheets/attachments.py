"""Pins the files that a job file names to their content, so that a changed file makes a changed job."""

import os
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES, Attachment, FileRefused, FileTooLarge
from captcha_pipeline.model.job import InvalidJob, Job, parse_job
from captcha_pipeline.sites.attachments import Folder


class AttachedFiles:
    def __init__(self, root: Path) -> None:
        self.folder = Folder(root)
        self._measure = lru_cache(maxsize=1024)(self._digest_and_size)  # many rows may name one file

    def pin(self, job: Job) -> Job:
        """The job with each file's SHA-256, and its path from the folder. Raises InvalidJob."""
        if not job.files:
            return job
        files: dict[str, list[Attachment]] = {control: [] for control in job.files}
        problems = []
        allowance = MAX_ATTACHED_BYTES
        for control, attachments in job.files.items():
            for attachment in attachments:
                try:
                    digest, size = self._measure(attachment.path)
                    if attachment.sha256 not in (None, digest):
                        raise FileRefused("does not have the sha256 that the job gives. Fix one of the two.")
                    if size > allowance:
                        raise FileTooLarge
                except FileRefused as refusal:
                    problems.append(Problem(("files", control), f"{printable(attachment.path)} {refusal}"))
                    continue
                allowance -= size
                files[control].append(Attachment(path=self._from_the_folder(attachment.path), sha256=digest))
        if problems:
            raise InvalidJob(problems, job.job_id)
        return parse_job({key: getattr(job, key) for key in job.model_fields_set} | {"files": files})

    def _digest_and_size(self, path: str) -> tuple[str, int]:
        content = self.folder.read(Attachment(path=path), MAX_ATTACHED_BYTES, Deadline.after(0))
        return sha256(content).hexdigest(), len(content)

    def _from_the_folder(self, path: str) -> str:
        """One spelling for a file, whichever machine holds the folder. A link keeps its own name."""
        file = self.folder.root / path
        named = Path(os.path.realpath(file.parent)) / file.name
        inside = named if named.is_relative_to(self.folder.root) else Path(os.path.realpath(file))
        return inside.relative_to(self.folder.root).as_posix()
