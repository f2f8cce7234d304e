"""The operations on filing records, for any number of jobs."""

from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.filing import key_digests
from captcha_pipeline.model.job import Job
from captcha_pipeline.operations.filing_records import MAX_AT_ONCE, FilingRecord, RecordedJobs, Records
from captcha_pipeline.operations.kept_values import Forget, Forgotten, KeyDigests
from captcha_pipeline.store.decisions import no_such_job
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.chunks import chunks


def read_records(backend: Backend, job_ids: Iterable[str]) -> list[FilingRecord]:
    """In the order given. Raises Refused if one of the jobs does not exist."""
    wanted = list(dict.fromkeys(job_ids))
    records: list[FilingRecord] = []
    while some := wanted[len(records) : len(records) + MAX_AT_ONCE]:
        page = backend.perform(Records(job_ids=some))
        if page.missing:
            raise no_such_job(page.missing[0])
        records += page.records
    return records


def find_jobs(backend: Backend, *, target: str | None = None, file: str | None = None) -> list[str]:
    """The ids of a target's jobs, or of those that came from a file of that name. Raises UserError if none did."""
    name = PureWindowsPath(file).name if file else None  # it knows both kinds of slash
    job_ids: list[str] = []
    after: int | None = 0
    while after is not None:
        page = backend.perform(RecordedJobs(target=target, file=name, after=after))
        job_ids += page.job_ids
        after = page.next
    if not job_ids:
        what = [f"came from a file named {name}"] * bool(name) + [f"has the target {target}"] * bool(target)
        hint = " For a results file, give the name of the file that you ran first." if name else ""
        raise UserError(f"No job {printable(' and '.join(what))}.{hint}")
    return job_ids


def forget(backend: Backend, job_ids: Sequence[str]) -> Forgotten:
    """Erases the jobs' values and confirmations. The rest of each record stays."""
    answers = [backend.perform(Forget(job_ids=some)) for some in chunks(job_ids, MAX_AT_ONCE)]
    return Forgotten(
        forgotten=[job_id for answer in answers for job_id in answer.forgotten],
        refused=[refusal for answer in answers for refusal in answer.refused],
    )


def differing_columns(backend: Backend, jobs: Iterable[Job]) -> dict[str, list[str]]:
    """By id, the keys in which each job differs from the recorded one, such as fields.Amount.

    A job is left out if the recorded one's values are gone.
    """
    now = {job.job_id: key_digests(job) for job in jobs}
    differing = {}
    for some in chunks(list(now), MAX_AT_ONCE):
        for job_id, before in backend.perform(KeyDigests(job_ids=some)).jobs.items():
            differing[job_id] = [key for key in now[job_id] | before if now[job_id].get(key) != before.get(key)]
    return differing
