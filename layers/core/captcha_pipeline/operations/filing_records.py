"""`record`: what was filed, when, under which account, and on whose word."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, TypeVar

from psycopg.rows import DictRow
from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.filing import SentFile, SentValue
from captcha_pipeline.model.job import JobId, Name
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE, MAX_PAGE_BYTES
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.store import filing_reports

MAX_AT_ONCE = 100
SomeJobs = Annotated[list[JobId], Field(min_length=1, max_length=MAX_AT_ONCE)]
Item = TypeVar("Item", bound=Answer)


class Settlement(Answer):
    """What a person, or a lookup, decided about the job."""

    at: datetime
    decision: str
    decided_by: str | None
    note: str | None


class FilingRecord(Answer):
    job_id: str
    state: State
    reason: Reason
    receipt: str | None
    target: str
    page: str | None
    account: str | None
    authorization: str
    received_at: datetime
    posted_at: datetime | None  # of the last post; None if there was none, or an earlier release made it
    ended_at: datetime | None
    attempts: int
    http_status: int | None
    final_url: str | None
    files: list[SentFile]
    source_file: str | None
    source_place: str | None  # the sheet and row, or the line
    started_by: str | None
    settlements: list[Settlement]
    # The rest is None unless the target has record_days, and again once they have passed.
    kept_until: datetime | None
    values: list[SentValue] | None
    confirmation: list[str] | None  # the lines of the page that followed the post


class RecordPage(Answer):
    records: list[FilingRecord]  # in the order asked for. Any that did not fit are in neither list
    missing: list[str]


class JobIdPage(Answer):
    job_ids: list[str]
    next: int | None


class Records(Query[RecordPage]):
    action = "records"
    job_ids: SomeJobs

    def perform(self, pipeline: Context, deadline: Deadline) -> RecordPage:
        rows = {row["job_id"]: row for row in pipeline.store.run(deadline, filing_reports.records, self.job_ids)}
        found = (_record(rows[job_id], pipeline.settings) for job_id in dict.fromkeys(self.job_ids) if job_id in rows)
        return RecordPage(records=as_many_as_fit(found), missing=[one for one in self.job_ids if one not in rows])


class RecordedJobs(Query[JobIdPage]):
    """The jobs of a target, or of the files of one name."""

    action = "recorded_jobs"
    target: JobId | None = None
    file: Name | None = None
    after: int = Field(default=0, ge=0, lt=2**63)

    def perform(self, pipeline: Context, deadline: Deadline) -> JobIdPage:
        rows = pipeline.store.run(deadline, filing_reports.jobs_of, self.target, self.file, self.after, MAX_PAGE)
        last = rows[-1]["seq"] if len(rows) == MAX_PAGE else None
        return JobIdPage(job_ids=[row["job_id"] for row in rows], next=last)


def as_many_as_fit(items: Iterable[Item]) -> list[Item]:
    """In one answer of the admin function, and at least one."""
    fitting: list[Item] = []
    size = 0
    for item in items:
        size += len(json.dumps(item.as_json()))
        if fitting and size > MAX_PAGE_BYTES:
            break
        fitting.append(item)
    return fitting


def _record(row: DictRow, settings: Settings) -> FilingRecord:
    state, target = State(row["state"]), settings.targets.get(row["target"])
    reply = KeptReply.model_validate_json(row["reply"]) if row["reply"] else None
    receipt = row["receipt"]
    if not receipt and state is State.SUCCEEDED and reply and target:  # the next sweep stores it
        receipt = reply.receipt(target.receipt)
    return FilingRecord.model_validate(
        row
        | {
            "receipt": receipt,
            "ended_at": row["changed_at"] if state.ended else None,
            "files": row["files"] or [],
            "source_file": row["file"],
            "source_place": row["place"],
            "settlements": row["decisions"] or [],
            "values": json.loads(row["sent_values"]) if row["sent_values"] else None,
            "confirmation": reply.text if reply else None,
        }
    )
