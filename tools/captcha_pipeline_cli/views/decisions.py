"""`resolve`: a person's decision on unknown jobs."""

from collections.abc import Sequence
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.base.validation import printable, problems_in
from captcha_pipeline.model.job import JobId
from captcha_pipeline.operations.job_decisions import Resolve
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.store.decisions import Decision
from captcha_pipeline_cli.output.printing import note, say
from captcha_pipeline_client.backends.place import Place

MAX_FILE_BYTES = 20_000_000
_JOB_ID = TypeAdapter[str](JobId)


def read_ids(file: BinaryIO) -> list[str]:
    """One a line. Raises UserError before anything is resolved."""
    name, content = getattr(file, "name", "the input"), file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name}: larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
    try:
        lines = [line.strip() for line in content.decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise UserError(f"{name}: not UTF-8 text. Save it as UTF-8, with one job id per line.") from None
    ids = [_checked(line, f"{name}, line {number}") for number, line in enumerate(lines, 1) if line]
    if not ids:
        raise UserError(f"{name} holds no job id. Write one per line.")
    return ids


def resolve(place: Place, job_ids: Sequence[str], decision: Decision, receipt: str | None) -> bool:
    """False if some could not be resolved; the others are."""
    job_ids = list(dict.fromkeys(_checked(job_id, printable(job_id, 40)) for job_id in job_ids))
    if len(job_ids) == 1:
        place.perform(Resolve(job_id=job_ids[0], decision=decision, receipt=receipt))
        say(_outcome(job_ids[0], decision, place, is_one=True))
        return True
    resolved = 0
    with place.open() as backend:
        try:
            for start in range(0, len(job_ids), MAX_PAGE):
                some = job_ids[start : start + MAX_PAGE]
                answer = backend.perform(Resolve(job_ids=some, decision=decision, receipt=receipt))
                resolved += len(answer.resolved)
                for refusal in answer.refused:
                    note(f"Not resolved: {refusal.detail}")
        finally:  # an interruption must not hide what is done
            if resolved:
                say(_outcome(counted(resolved, "job"), decision, place, is_one=resolved == 1))
    return resolved == len(job_ids)


def _checked(job_id: str, where: str) -> str:
    try:
        return _JOB_ID.validate_python(job_id)
    except ValidationError as error:
        raise UserError(f"{where}: a job id {problems_in(error)[0]}.") from None


def _outcome(subject: str, decision: Decision, place: Place, *, is_one: bool) -> str:
    if decision == "retry":
        return f"{subject} will be posted again{'' if place.stack else ', by a running or the next `run` or `worker`'}."
    counts, them = ("counts", "it") if is_one else ("count", "them")
    if decision == "posted":
        return f"{subject} now {counts} as succeeded."
    again = (
        f"`send` {them} again" if place.stack else "`run` the file again; for a row left as it is, add --retry-failed"
    )
    return f"{subject} now {counts} as failed. Correct {them}, then {again}."
