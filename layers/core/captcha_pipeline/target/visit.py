"""One attempt at one target: load the page, say what must be solved, and post."""

from typing import Any

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.captcha_types import Challenge
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.target import planning
from captcha_pipeline.target.fetching import ACCEPT_IMAGES, ACCEPT_PAGES, Fetcher
from captcha_pipeline.target.forms import challenges
from captcha_pipeline.target.forms.page import Page
from captcha_pipeline.target.planning import Plan
from captcha_pipeline.target.posting import send_post


class Visit:
    """The page is asked for once, by whichever method needs it first. All but `post` raise failures."""

    def __init__(self, job: Job, target: Target, http_timeout: float) -> None:
        self._job = job
        self._target = target
        self._http_timeout = http_timeout
        self._fetcher = Fetcher(target)
        self._page: Page | None = None
        self._load_failure: Failure | None = None
        self._unsent: Plan | None = None

    def open(self, deadline: Deadline) -> Challenge:
        """Does all that can fail before the solve, and says what must be solved."""
        deadline = deadline.within(self._http_timeout)
        page = self._load(deadline)
        plan = planning.plan_post(page, self._job, self._target)
        challenge = plan.challenge
        if isinstance(challenge, Url):
            reply = self._fetcher.get(
                "the image", challenge, deadline, {"Accept": ACCEPT_IMAGES, "Referer": str(page.url)}, []
            )
            challenge = Challenge(self._job.type, str(page.url), image=challenges.checked_image(reply.body))
        self._unsent = plan
        return challenge

    def post(self, token: str, deadline: Deadline) -> PostResult:
        """Sends at most once for each `open`, and never raises."""
        plan, self._unsent = self._unsent, None
        if not (plan and self._page):
            return PostResult(Verdict.NOT_SENT, "no form is open: it was never loaded, or is posted already")
        return send_post(self._fetcher, self._page, plan, self._job, token, deadline.within(self._http_timeout))

    def describe(self, deadline: Deadline) -> dict[str, Any]:
        return planning.describe(self._load(deadline), self._job, self._target)

    def review(self, job: Job, deadline: Deadline) -> dict[str, list[str]]:
        """For any job of this page."""
        return planning.review(self._load(deadline), job, self._target)

    def suggested_challenge(self, deadline: Deadline) -> Challenge:
        if self._job.image_selector:
            return self.open(deadline)
        return planning.suggested_challenge(self._load(deadline), self._job)

    def _load(self, deadline: Deadline) -> Page:
        if self._load_failure:
            raise self._load_failure.with_traceback(None)
        if self._page is None:
            url = Url.parse(self._job.pageurl)
            try:
                reply = self._fetcher.get(
                    "the page", url, deadline.within(self._http_timeout), {"Accept": ACCEPT_PAGES}, []
                )
            except Failure as failure:
                self._load_failure = failure
                raise
            self._page = Page(reply.url, reply.body, reply.headers.get("Content-Type", ""))
        return self._page
