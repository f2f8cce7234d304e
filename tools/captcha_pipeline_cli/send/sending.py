"""`send`: a whole valid file to a stack's queue."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import islice, tee

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline_cli.output.next_steps import advise
from captcha_pipeline_cli.output.outcomes import JobOutcome, report
from captcha_pipeline_cli.output.printing import note, print_json, say
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_cli.run.preview import preview
from captcha_pipeline_cli.send.attachments import upload_attachments
from captcha_pipeline_cli.send.choice import Choice
from captcha_pipeline_cli.send.following import Sent, follow
from captcha_pipeline_client.backends.stack import Stack
from captcha_pipeline_client.sheets import Entry, JobFile
from captcha_pipeline_functions.sqs import in_batches

_PAUSES = (0, 0.1, 0.5, 2, 5)  # before each try of a batch
_PROBLEMS_SHOWN = 10
_AGAIN = "Sending the file again is safe: no job is posted twice."


def send_file(batch: Batch, stack: Stack, *, wait: bool) -> int:
    """Returns the exit status."""
    jobs, settings = batch.jobs, stack.settings()
    _require_declared_targets(jobs, settings, stack.name)
    choice = Choice(jobs, stack, batch.limit)
    preview(batch, choice.entries(), settings, lambda job: stack.ask("compare", job=job))
    if jobs.has_files:
        upload_attachments(filter(choice.includes, jobs), jobs.attached.folder, stack, bar=not batch.as_json)
    sent: list[Sent] = []
    try:
        with _stopping_like_ctrl_c() if batch.out else nullcontext():
            is_whole = _send_all(choice, stack, sent, print_ids=batch.as_json and not wait, bar=not batch.as_json)
            if is_whole:
                (note if batch.as_json or wait else say)(f"Sent {counted(len(sent), 'job')} to {stack.name}.")
            status = follow(sent, stack, batch.next_commands.where) if is_whole and wait else int(not is_whole)
    except KeyboardInterrupt:
        note(f"The jobs that were sent go on. To see them: captcha-pipeline results{batch.next_commands.where}")
        raise
    finally:
        is_written = not (sent or choice.ended) or batch.write_results(choice.outcomes(sent))
    if is_whole and wait:
        advise(report(choice.outcomes(sent), as_json=batch.as_json), batch.next_commands)
    if left := len(jobs) - len(choice) - len(choice.ended):
        note(f"Past --limit: {counted(left, 'job')}. To send the rest:")
        note(f"  {batch.next_commands.again}")
    return status or int(not is_written)


def _send_all(choice: Choice, stack: Stack, sent: list[Sent], *, print_ids: bool, bar: bool) -> bool:
    """Adds to `sent` as it goes. False if it broke off."""
    try:
        with progress("Sent", len(choice), bar=bar) as show_progress:
            for one in _send(choice.entries(), stack):
                sent.append(one)
                show_progress(len(sent))
                if print_ids:
                    print_json({"job_id": one.job_id, "message_id": one.message_id})
    except UserError as error:
        if not sent:
            raise
        for line in str(error).splitlines():
            note(line)
    finally:
        if 0 < len(sent) < len(choice):
            note(f"Only {len(sent):,} of {len(choice):,} jobs were sent. {_AGAIN}")
    return len(sent) == len(choice)


@contextmanager
def _stopping_like_ctrl_c() -> Iterator[None]:
    """So that SIGTERM leaves a results file too."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _require_declared_targets(job_file: JobFile, settings: Settings, stack_name: str) -> None:
    now = datetime.now(UTC)
    first_job_with: dict[str, str] = {}
    for job in map(settings.with_defaults, job_file):
        try:
            settings.authorize(job.pageurl, job.submit_url, job.type, now)
        except Permanent as refusal:
            first_job_with.setdefault(refusal.detail, job.job_id)
            if len(first_job_with) == _PROBLEMS_SHOWN:
                break
    if first_job_with:
        lines = [f"{job_file.path}: job {job_id}: {detail}" for detail, job_id in first_job_with.items()]
        raise UserError("\n".join([*lines, f"Nothing was sent. New settings reach {stack_name} with a deploy."]))


def _send(chosen: Iterator[Entry], stack: Stack) -> Iterator[Sent]:
    entries, ahead = tee(chosen)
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
