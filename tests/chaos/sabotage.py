"""A worker with a flaw, to show that the chaos run can fail."""

from captcha_pipeline.model.states import State
from captcha_pipeline.store import attempts


def take_out_posting_commit(_pipe):
    """Keeps every check before the post, but writes nothing until after it, as an ordinary job queue does."""
    begin_post, record_success = attempts.begin_post, attempts.record_success

    def check_only(tx, claim):
        quiet = begin_post(tx, claim)
        tx.queue("ROLLBACK")
        return quiet

    def record_without_posting(tx, claim, result):
        tx.lock_admission()
        tx.queue(
            "UPDATE captcha_jobs SET state = %s WHERE job_id = %s AND fence = %s AND state = %s",
            [State.POSTING, claim.job.job_id, claim.fence, State.SOLVING],
        )
        return record_success(tx, claim, result)

    attempts.begin_post, attempts.record_success = check_only, record_without_posting
