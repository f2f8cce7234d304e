"""One attempt at one target: load the page, say what must be solved, and post; for a form in steps, again."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.model.attachments import Attachment, FileSource
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.model.failures import Failure, Permanent, Wait
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites import post_plan
from captcha_pipeline.sites.account import Account
from captcha_pipeline.sites.account_entries import leftovers
from captcha_pipeline.sites.attachments import read_attachments
from captcha_pipeline.sites.drafts import refuse_a_reopened_draft
from captcha_pipeline.sites.dropped_keys import DroppedKeys, refuse_a_last_step
from captcha_pipeline.sites.forms import challenges
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.lookup import Finding, Search
from captcha_pipeline.sites.post import NextStep, send_post
from captcha_pipeline.sites.post_plan import Plan
from captcha_pipeline.sites.sign_in import load_page
from captcha_pipeline.sites.site_session import ACCEPT_IMAGES, Fetcher


class Visit:
    """The page is asked for once, by whichever method needs it first. All but `post` raise failures."""

    def __init__(
        self,
        job: Job,
        target: Target,
        http_timeout: float,
        account: Account | None = None,
        files: FileSource | None = None,
        dropped: DroppedKeys | None = None,
    ) -> None:
        if target.sign_in and not account:
            raise ValueError("a target with a sign-in is visited through Visits")
        self._job, self._target, self._http_timeout = job, target, http_timeout
        self._account, self._files = account, files
        self._dropped = dropped or DroppedKeys()
        self._fetcher = Fetcher(target)
        self._pages: list[Page] = []  # one for each step so far
        self._load_failure: Failure | None = None
        self._contents: dict[Attachment, bytes] = {}
        self._posted: list[tuple[Page, Plan]] = []
        self._unsent: Plan | None = None
        self._is_reusable = False
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self._account:
            self._exits.enter_context(self._account.seat())
        return self

    def __exit__(self, *_: object) -> None:
        if self._account and self._posted:
            self._account.session_memory(self._fetcher).note([plan for _, plan in self._posted])
        self._give_session_back()
        self._exits.close()

    @property
    def steps(self) -> list[tuple[Page, Plan]]:
        """Those that are posted, and then the one that is open."""
        return [*self._posted, (self._pages[-1], self._unsent)] if self._unsent else [*self._posted]

    def page(self, deadline: Deadline) -> Page:
        """The page of the step at hand. For the first, it signs in if it must."""
        if self._load_failure:
            raise self._load_failure.with_traceback(None)
        if not self._pages:
            try:
                self._pages.append(self._load(deadline))
            except Failure as failure:
                self._load_failure = failure
                raise
        return self._pages[-1]

    def signed_in_fetcher(self, deadline: Deadline) -> Fetcher:
        """For the target's other pages, before `open` or after the last post."""
        if self._account and not self._pages:
            self._fetcher = self._account.session(Url.parse(self._job.pageurl), deadline)
            self._is_reusable = True
        return self._fetcher

    def look_up(self, search: Search, deadline: Deadline) -> Finding:
        """Asks the target's lookup page. If `open` follows, it goes on in the same sign-in."""
        try:
            return search.run(self.signed_in_fetcher(deadline), deadline)
        finally:
            if not self._pages:
                self._give_session_back()

    def open(self, deadline: Deadline) -> Challenge | None:
        """Does all that can fail before the solve, and says what must be solved for this step, if anything."""
        if not self._contents:
            self._contents = read_attachments(self._job.files, self._files, deadline.within(2 * self._http_timeout))
        if not self._account:  # each request of a sign-in has a limit of its own
            deadline = deadline.within(self._http_timeout)
        plan = self._plan(deadline)
        if self._account:
            plan = self._without_leftovers(plan, self._account, deadline)
        if self._account and not self._posted:
            refuse_a_reopened_draft(self._pages[0], plan, self._target)
        if self._target.strict:
            refuse_a_last_step([*self._posted, (self._pages[-1], plan)])
            self._dropped.refuse_another(self._pages[-1], plan)
        challenge = self.picture(plan.challenge, deadline) if isinstance(plan.challenge, Url) else plan.challenge
        self._unsent = plan
        pageurl = Url.parse(self._job.pageurl)
        if challenge and self._pages[-1].url != pageurl:  # the site chose the address, and the provider is told it
            return replace(challenge, pageurl=self._fetcher.masked(self._pages[-1].url, pageurl))
        return challenge

    def picture(self, url: Url, deadline: Deadline) -> Challenge:
        """The challenge of an image on the page at hand."""
        pageurl = self.page(deadline).url
        headers = {"Accept": ACCEPT_IMAGES, "Referer": str(pageurl)}
        reply = self._fetcher.get("the image", url, deadline.within(self._http_timeout), headers, [])
        return Challenge(CaptchaType.IMAGE, pageurl.public, image=challenges.checked_image(reply.body))

    @property
    def action(self) -> Url:
        """Where the open step will be posted."""
        assert self._unsent
        return self._unsent.action

    def post(self, token: str | None, deadline: Deadline) -> PostResult:
        """Sends at most once for each `open`, and never raises."""
        plan, self._unsent = self._unsent, None
        if not plan:
            return PostResult(Verdict.NOT_SENT, "no form is open: it was never loaded, or is posted already")
        # Short of a success, the session may keep a draft, this job's values or a late "thank you" for the next job.
        self._is_reusable = False
        self._posted.append((self._pages[-1], plan))
        result = send_post(self._fetcher, self._posted, self._job, token, deadline.within(self._http_timeout))
        if isinstance(result, NextStep):
            self._pages.append(result.page)
            return result
        self._is_reusable = result.verdict is Verdict.ACCEPTED
        if self._is_reusable and plan.unplaced:
            self._dropped.note(self._pages[-1], plan)
            keys = printable(", ".join(plan.unplaced))
            return replace(result, caveat=f"not sent, since no step had such a control: {keys}")
        return result

    def review(self, job: Job, deadline: Deadline) -> dict[str, Any]:
        """For any job of this page."""
        return post_plan.review(self.page(deadline), job, self._target)

    def _plan(self, deadline: Deadline) -> Plan:
        page, previous = self.page(deadline), self._posted[-1][1] if self._posted else None
        return post_plan.plan_post(page, self._job, self._target, previous=previous, contents=self._contents)

    def _without_leftovers(self, plan: Plan, account: Account, deadline: Deadline) -> Plan:
        """Only a new session shows whether a value is the form's own, as on a page that edits a record."""
        earlier = [posted for _, posted in self._posted]
        if account.session_memory(self._fetcher).may_have_leftovers([*earlier, plan]):
            self._is_reusable = False
            if earlier:
                account.stop_reusing_sessions()
                raise Wait(
                    Reason.DEFERRED, "a step showed an earlier job's entries, so it starts over in a new session"
                )
            self._fetcher, self._pages[0] = account.sign_in_and_load(Url.parse(self._job.pageurl), deadline)
            self._is_reusable = True
            plan = self._plan(deadline)
        if names := leftovers([*earlier, plan], account.note_entries(self._job.pageurl, plan, deadline)):
            problem = f"the site keeps an earlier job's entry in {printable(', '.join(names))}, even in a new session"
            raise Permanent(Reason.BAD_FIELD, f'{problem}. Give that in every job, with the value "" for none.')
        return plan

    def _give_session_back(self) -> None:
        if self._account and self._is_reusable:
            self._is_reusable = False
            self._account.give_back(self._fetcher)

    def _load(self, deadline: Deadline) -> Page:
        url = Url.parse(self._job.pageurl)
        if not self._account:
            return load_page(self._fetcher, "the page", url, deadline.within(self._http_timeout))
        self._fetcher, page = self._account.load(url, deadline)
        self._is_reusable = True
        return page
