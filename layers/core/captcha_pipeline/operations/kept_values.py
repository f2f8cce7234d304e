"""A job's values while there are any: to search a site for, to compare with an edited row, or to erase."""

import json
import re
from contextlib import suppress

from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.filing import SentValue, key_digests
from captcha_pipeline.model.job import Job, parse_stored
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.filing_records import SomeJobs, as_many_as_fit
from captcha_pipeline.operations.job_decisions import Refusal
from captcha_pipeline.operations.operation import Answer, Operation, Query
from captcha_pipeline.sites.lookup import Search
from captcha_pipeline.store import filing_reports, filings, upkeep
from captcha_pipeline.store.decisions import no_such_job

_NAMES_A_PASSWORD = re.compile(r"passw|passphrase|pwd", re.IGNORECASE)


class KeptValues(Answer):
    job_id: str
    values: list[SentValue]  # as sent if the target keeps them, else as the job gave them. Never a password
    lookup_url: str | None  # where a person can see whether the site has the job


class JobValuesPage(Answer):
    jobs: dict[str, KeptValues]  # a job whose values are gone is left out
    rest: list[str]  # those that did not fit


class Digests(Answer):
    jobs: dict[str, dict[str, str]]


class Forgotten(Answer):
    forgotten: list[str]
    refused: list[Refusal]


class JobValues(Query[JobValuesPage]):
    action = "values"
    job_ids: SomeJobs

    def perform(self, pipeline: Context, deadline: Deadline) -> JobValuesPage:
        rows = pipeline.store.run(deadline, filing_reports.values, self.job_ids)
        rows = [row for row in rows if row["body"] or row["sent_values"]]
        found = as_many_as_fit(_values(row, pipeline.settings) for row in rows)
        return JobValuesPage(
            jobs={one.job_id: one for one in found}, rest=[row["job_id"] for row in rows[len(found) :]]
        )


class KeyDigests(Query[Digests]):
    """For each job whose values are there, what `key_digests` gives for it."""

    action = "digests"
    job_ids: SomeJobs

    def perform(self, pipeline: Context, deadline: Deadline) -> Digests:
        rows = pipeline.store.run(deadline, filing_reports.values, self.job_ids)
        kept = {row["job_id"]: json.loads(row["digests"]) for row in rows if row["digests"]}
        return Digests(jobs=kept | {row["job_id"]: key_digests(_job(row)) for row in rows if row["body"]})


class Forget(Operation[Forgotten]):
    action = "forget"
    job_ids: SomeJobs

    def perform(self, pipeline: Context, deadline: Deadline) -> Forgotten:
        states = {row["job_id"]: row["state"] for row in pipeline.store.run(deadline, filings.forget, self.job_ids)}
        reasons = {job_id: _why_values_remain(job_id, states.get(job_id)) for job_id in self.job_ids}
        return Forgotten(
            forgotten=[job_id for job_id, reason in reasons.items() if not reason],
            refused=[Refusal(job_id=job_id, detail=reason) for job_id, reason in reasons.items() if reason],
        )


def _why_values_remain(job_id: str, state: str | None) -> str | None:
    if state is None:
        return str(no_such_job(job_id))
    if state in (State.SUCCEEDED, State.CANCELLED):
        return None
    first = {State.UNKNOWN: "Resolve it", State.POSTING: "Let it end"}.get(State(state), "Cancel it")
    return f"job {job_id} is {state}, so its message is kept in case it must be posted. {first}, and forget it again."


def _job(row: DictRow) -> Job:
    return parse_stored(row["body"])


def _values(row: DictRow, settings: Settings) -> KeptValues:
    job, target, url = _job(row) if row["body"] else None, settings.targets.get(row["target"]), None
    if job and target and target.lookup:
        with suppress(Permanent):  # the job has no value for it
            url = str(Search(target.lookup, job, settings.timing.http_timeout).url)
    values = json.loads(row["sent_values"]) if row["sent_values"] else _as_given(job, row["password_keys"] or [])
    return KeptValues(job_id=row["job_id"], values=values, lookup_url=url)


def _as_given(job: Job | None, password_keys: list[str]) -> list[SentValue]:
    """A job that was never posted has only its keys' names to tell a password by."""
    assert job
    values: list[SentValue] = []
    for key, given in job.fields.items():
        if key not in password_keys and not _NAMES_A_PASSWORD.search(key):
            texts = [json.dumps(given)] if isinstance(given, bool) else [given] if isinstance(given, str) else given
            values += (SentValue(key, "", text) for text in texts)
    return values + [SentValue(key, "", file.name) for key, files in job.files.items() for file in files]


def erase_expired_values(pipeline: Context, deadline: Deadline) -> None:
    """For a state folder, where no sweep runs between commands."""
    pipeline.store.run(deadline, upkeep.prune)
    patience = deadline.within(deadline.left / 2)
    while patience.left and pipeline.store.run(deadline, filings.has_expired_values):
        pipeline.store.run(deadline, filings.prune)
