"""A worker with a flaw, to show that the chaos run can fail."""

from captcha_pipeline.model.states import State
from captcha_pipeline.store import attempts


def take_out_posting_commit(_pipe):
    """Keeps every check before the post, but writes nothing until after it, as an ordinary job queue does."""
    begin_post, record_success, record_failure = attempts.begin_post, attempts.record_success, attempts.record_failure

    def check_only(tx, claim):
        quiet = begin_post(tx, claim)
        tx.queue("ROLLBACK")
        return quiet

    def success(tx, claim, result):
        _mark_posting(tx, claim)
        return record_success(tx, claim, result)

    def failure(tx, claim, error, result, **how):
        if result:
            _mark_posting(tx, claim)
        return record_failure(tx, claim, error, result, **how)

    attempts.begin_post, attempts.record_success, attempts.record_failure = check_only, success, failure


def _mark_posting(tx, claim):
    tx.lock_admission()
    tx.queue(
        "UPDATE captcha_jobs SET state = %s WHERE job_id = %s AND fence = %s AND state = %s",
        [State.POSTING, claim.job.job_id, claim.fence, State.SOLVING],
    )
