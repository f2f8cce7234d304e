"""`send`: a whole valid file to a stack's queue."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, tee

from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline_cli.admin.stack import Stack
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.jobfiles import Entry, JobFile
from captcha_pipeline_cli.output.outcomes import JobOutcome
from captcha_pipeline_cli.output.printing import counted, note, print_json, say
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.send.following import Sent, follow
from captcha_pipeline_functions.sqs import in_batches

_PAUSES = (0, 0.1, 0.5, 2, 5)  # before each try of a batch
_PROBLEMS_SHOWN = 10
_AGAIN = "Sending the file again is safe: no job is posted twice."


def send_file(job_file: JobFile, stack: Stack, *, wait: bool, as_json: bool) -> int:
    """Returns the exit status."""
    _require_declared_targets(job_file, stack.settings(), stack.name)
    sent: list[Sent] = []
    try:
        with progress("Sent", len(job_file), bar=not as_json) as show_progress:
            for one in _send(job_file, stack):
                sent.append(one)
                show_progress(len(sent))
                if as_json and not wait:
                    print_json({"job_id": one.job_id, "message_id": one.message_id})
    except UserError as error:
        if not sent:
            raise
        for line in str(error).splitlines():
            note(line)
        return 1
    finally:
        if 0 < len(sent) < len(job_file):
            note(f"Only {len(sent):,} of {len(job_file):,} jobs were sent. {_AGAIN}")
    (note if as_json or wait else say)(f"Sent {counted(len(sent), 'job')} to {stack.name}.")
    return follow(sent, stack, as_json=as_json) if wait else 0


def _require_declared_targets(job_file: JobFile, settings: Settings, stack_name: str) -> None:
    now = datetime.now(UTC)
    first_job_with: dict[str, str] = {}
    for job in job_file:
        try:
            settings.authorize(job.pageurl, job.submit_url, job.type, now)
        except Permanent as refusal:
            first_job_with.setdefault(refusal.detail, job.job_id)
            if len(first_job_with) == _PROBLEMS_SHOWN:
                break
    if first_job_with:
        lines = [f"{job_file.path}: job {job_id}: {detail}" for detail, job_id in first_job_with.items()]
        raise UserError("\n".join([*lines, f"Nothing was sent. New settings reach {stack_name} with a deploy."]))


def _send(job_file: JobFile, stack: Stack) -> Iterator[Sent]:
    entries, ahead = tee(job_file.entries())
    for bodies in in_batches(entry.body for entry in ahead):
        yield from _send_batch(list(islice(entries, len(bodies))), stack)


def _send_batch(batch: list[Entry], stack: Stack) -> Iterator[Sent]:
    """Entries can fail under HTTP 200. Those alone are sent again, and the file's order is kept."""
    message_ids: dict[str, str] = {}
    unsent = batch
    try:
        for pause in _PAUSES:
            time.sleep(pause)
            taken, codes = stack.send_batch([entry.body for entry in unsent])
            message_ids |= {unsent[index].job_id: message_id for index, message_id in taken.items()}
            if not (unsent := [entry for entry in unsent if entry.job_id not in message_ids]):
                break
        else:
            raise UserError(f"SQS refused job {unsent[0].job_id} {len(_PAUSES)} times: {codes[min(codes)]}.")
    except UserError:
        yield from _taken(batch, message_ids)
        raise
    yield from _taken(batch, message_ids)


def _taken(batch: list[Entry], message_ids: dict[str, str]) -> list[Sent]:
    taken = (entry for entry in batch if entry.job_id in message_ids)
    return [Sent(JobOutcome(entry.job_id), entry.content_hash, message_ids[entry.job_id]) for entry in taken]
