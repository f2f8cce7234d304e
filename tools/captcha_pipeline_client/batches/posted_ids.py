"""Finds repeats in a sheet whose ids are also posted, as in the subject "Return 7".

Numbering such rows again changes their content, so no digest matches. But it leaves `changed` rows behind. So each new
row is hashed as it would have read under each of their ids, and compared with the job that has that id.
"""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any
from uuid import uuid4

from captcha_pipeline.model.states import State
from captcha_pipeline.operations.batch_queries import KnownJob
from captcha_pipeline_client.batches.reading import id_free_content
from captcha_pipeline_client.batches.rows import PlannedRow
from captcha_pipeline_client.sheets import JobFile

MAX_HASHES = 2_000_000


def renumbered(jobs: JobFile, new: list[PlannedRow], rows: list[PlannedRow]) -> Iterator[tuple[PlannedRow, KnownJob]]:
    """Each of the `new` rows that is a filed job but for its id, with that job."""
    taken = [row.taken_by for row in rows if row.taken_by and row.taken_by.state is not State.CANCELLED]
    if not (taken and new and (names := _fields_with_the_id(jobs, rows))):
        return
    candidates = [(_as_json(job.job_id)[1:-1].encode(), job) for job in taken]
    for row in islice(new, max(MAX_HASHES // len(taken), 1)):  # one repeat is enough to stop the batch
        parts = _around_the_id(jobs, row, names)
        for job_id, job in candidates:
            if sha256(job_id.join(parts)).hexdigest() == job.content_hash:
                yield row, job
                break


def _fields_with_the_id(jobs: JobFile, rows: list[PlannedRow]) -> set[str]:
    """Those that hold it in every row that starts or has changed, and so not by chance."""
    names: set[str] | None = None
    for row in rows:
        if row.starts or row.taken_by:
            fields = json.loads(jobs.entry(row.job_id).body).get("fields", {})
            found = {name for name, text in fields.items() if isinstance(text, str) and row.job_id in text}
            if not (names := found if names is None else names & found):
                break
    return names or set()


def _around_the_id(jobs: JobFile, row: PlannedRow, names: set[str]) -> list[bytes]:
    content, gap = json.loads("".join(id_free_content(jobs.entry(row.job_id)))), uuid4().hex
    whole_id = re.compile(rf"(?<![^\W_]){re.escape(row.job_id)}(?![^\W_])")
    content["fields"] |= {name: whole_id.sub(gap, content["fields"][name], count=1) for name in names}
    return _as_json(content | {"job_id": gap}).encode().split(gap.encode())


def _as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
