"""Replies that are kept: to learn a rule from, and to read a receipt from once its rule is known."""

from datetime import datetime

from pydantic_core import to_json

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config.receipt_rule import Receipt
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.filing_records import SomeJobs, as_many_as_fit
from captcha_pipeline.operations.operation import Answer, Operation, Query
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.store import filing_reports, filings

_READ_AT_ONCE = 50


class JobReply(Answer):
    job_id: str
    target: str
    state: State
    check_name: str | None
    changed_at: datetime
    reply: KeptReply | None


class ReplyPage(Answer):
    jobs: list[JobReply]  # as many as fit


class ReceiptsRead(Answer):
    added: int
    is_done: bool


class Replies(Query[ReplyPage]):
    action = "replies"
    job_ids: SomeJobs

    def perform(self, pipeline: Context, deadline: Deadline) -> ReplyPage:
        rows = pipeline.store.run(deadline, filing_reports.replies, self.job_ids)
        replies = (row | {"reply": row["reply"] and KeptReply.model_validate_json(row["reply"])} for row in rows)
        return ReplyPage(jobs=as_many_as_fit(map(JobReply.model_validate, replies)))


class ReadReceipts(Operation[ReceiptsRead]):
    """Gives filed jobs that lack a receipt the one that their target's rule finds in their kept confirmation."""

    action = "read_receipts"
    rules: dict[JobId, Receipt] | None = None  # by target, in place of those in the settings

    def perform(self, pipeline: Context, deadline: Deadline) -> ReceiptsRead:
        given = self.rules or {
            name: target.receipt for name, target in pipeline.settings.targets.items() if target.receipt
        }
        rules = {name: to_json(rule).decode() for name, rule in given.items()}
        added, patience = 0, deadline.within(deadline.left / 2)
        while rules and (rows := pipeline.store.run(deadline, filings.lacking_receipts, rules, _READ_AT_ONCE)):
            if not patience.left:
                return ReceiptsRead(added=added, is_done=False)
            receipts = (KeptReply.model_validate_json(row["reply"]).receipt(given[row["target"]]) for row in rows)
            found = [(row["job_id"], rules[row["target"]], one) for row, one in zip(rows, receipts, strict=True)]
            added += pipeline.store.run(deadline, filings.add_receipts, found)
        return ReceiptsRead(added=added, is_done=True)


def tend_records(pipeline: Context, deadline: Deadline) -> None:
    """The sweep's part."""
    pipeline.store.run(deadline, filings.prune)
    ReadReceipts().perform(pipeline, deadline)
