"""`Client.send`: every job is checked before the first one leaves."""

import time
from collections.abc import Iterable

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Problem
from captcha_pipeline.model.job import InvalidJob, Job
from captcha_pipeline.operations.client_queries import MAX_PAGES, ShowCoverage
from captcha_pipeline_client.application.links import Links
from captcha_pipeline_client.application.messages import JobData, Upload, make_job
from captcha_pipeline_client.application.results import Sent, latest_sent
from captcha_pipeline_client.backends.backend import notices
from captcha_pipeline_client.backends.job_queue import NotSent
from captcha_pipeline_client.chunks import chunks

_PAGES_REMEMBERED = 10_000


class Sender:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._targets: dict[str, str] = {}  # by page. A page that has none is asked about again, after a deploy too

    def send(self, given: Iterable[JobData]) -> list[Sent]:
        links = self._links
        if links.queue is None:
            raise UserError("This client only reads. To send, give for_database the workers' queue_url, or config.")
        made = [make_job(data, links.files) for data in given]
        jobs = _one_for_each_id([job for job, _ in made])
        self._require_targets(jobs.values())
        uploads: dict[tuple[str, str], Upload] = {(one.name, one.sha256): one for _, own in made for one in own}
        for upload in uploads.values():
            assert links.files
            upload.put_in(links.files)
        sent: dict[str, Sent] = {}
        started = time.time()
        try:
            for job_id, message_id in links.queue.send(jobs.values(), self._target_of):
                sent[job_id] = Sent(job_id, message_id, jobs[job_id].content_hash, started)
                latest_sent.add(links.name, sent[job_id])
        except UserError as error:
            text = f"{error}\n{len(sent)} of {len(jobs)} jobs were sent. It is safe to send them all again."
            refused = error.refused if isinstance(error, NotSent) else {}
            raise NotSent(text, refused, [job_id for job_id in jobs if job_id not in sent]) from None
        return [sent[job.job_id] for job, _ in made]

    def _target_of(self, page: Url) -> str | None:
        return self._targets.get(page.without_query)

    def _require_targets(self, jobs: Iterable[Job]) -> None:
        if not (self._links.reader and self._links.knows_targets):
            return
        if len(self._targets) > _PAGES_REMEMBERED:
            self._targets = {}
        job_at = {Url.parse(job.pageurl).without_query: job.job_id for job in jobs}
        new = [page for page in job_at if page not in self._targets]
        for pages in chunks(new, MAX_PAGES):
            try:
                coverage = self._links.reader.perform(ShowCoverage(pages=pages))
            except UserError as error:  # the queue may well be up, and a worker checks each job anyway
                notices.warning("The jobs' targets were not checked before sending: %s", error)
                return
            for page, target in zip(pages, coverage.targets, strict=True):
                if target is None:
                    text = f"no target covers {page}. Declare it under [targets], or fix the address."
                    raise InvalidJob([Problem(("pageurl",), text)], job_at[page])
                self._targets[page] = target


def _one_for_each_id(jobs: list[Job]) -> dict[str, Job]:
    by_id: dict[str, Job] = {}
    for job in jobs:
        if by_id.setdefault(job.job_id, job).content_hash != job.content_hash:
            raise InvalidJob([Problem(("job_id",), "is given to two different jobs. Give each its own.")], job.job_id)
    return by_id
