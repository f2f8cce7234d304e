"""What a check's run adds to an attempt: it may post a bad token, look its record up, and mind the time."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure, Permanent, Transient
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.operations import lookups
from captcha_pipeline.operations.context import Context
from captcha_pipeline.rules import record_lookup, run_results
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.rules.run_results import Finding, Result, Step
from captcha_pipeline.sites.lookup import Presence
from captcha_pipeline.sites.visit import Visit
from captcha_pipeline.store import check_runs, gates
from captcha_pipeline.store.claims import Claim

BAD_TOKEN = "captcha-pipeline-check-not-a-token"
_WAITS_BEFORE_LOOKS = (0, 1, 2, 3)  # in poll intervals: many applications store a post from a queue


def require_consent(pipeline: Context, target_name: str, url: Url, deadline: Deadline) -> None:
    """Raises Permanent unless the site's owner has allowed a bad token there, or any Failure in an outage."""
    if not pipeline.robots.owner_allows(pipeline.settings.targets[target_name], url, deadline):
        raise Permanent(
            Reason.NO_CONSENT,
            "bad_token is for the site's owner alone, so nothing was posted. If the site is yours, add the two lines "
            f"'User-agent: captcha-pipeline' and 'Allow: {url.path}' to {url.origin}/robots.txt",
        )


@dataclass
class Probe:
    """Serves one attempt."""

    pipeline: Context
    name: str
    job: Job
    target_name: str
    deadline: Deadline
    has_given_bad_token: bool = False

    @classmethod
    def of(cls, pipeline: Context, claim: Claim, deadline: Deadline) -> Self | None:
        return (
            cls(pipeline, claim.check_name, claim.job, claim.slot.lane.target, deadline) if claim.check_name else None
        )

    @property
    def check(self) -> Check:
        if check := self.pipeline.settings.checks.get(self.name):
            return check
        raise Permanent(
            Reason.CANCELLED, "the worker that took this run has no such check in its settings. Restart it."
        )

    def before_page(self) -> None:
        if self.check.bad_token:
            require_consent(self.pipeline, self.target_name, Url.parse(self.job.pageurl), self.deadline)

    def bad_token_for(self, action: Url) -> str | None:
        """None for a check that solves. One site's owner cannot consent for another site, to which the form posts."""
        if not self.check.bad_token:
            return None
        if action.origin != Url.parse(self.job.pageurl).origin:
            require_consent(self.pipeline, self.target_name, action, self.deadline)
        self.has_given_bad_token = True
        return BAD_TOKEN

    def after_post(self, visit: Visit, post: PostResult, seconds: Mapping[str, float]) -> None:
        """Notes the run's result, where the job's end will not show it."""
        finding = None
        if self.check.bad_token:
            has_rule = self.pipeline.settings.targets[self.target_name].failure is not None
            finding = run_results.bad_token_finding(
                post, was_posted=self.has_given_bad_token, has_failure_rule=has_rule
            )
        elif post.verdict is Verdict.ACCEPTED:
            finding = self._missing_record(visit)
        went_through = finding.result is not Result.FAILED if finding else post.verdict is Verdict.ACCEPTED
        if went_through:
            page, posted = seconds.get("page_seconds", 0), seconds.get("post_seconds", 0)
            finding = run_results.too_slow(self.check.max_seconds, page, posted) or finding
        if finding:
            self.pipeline.store.run(self.deadline, check_runs.note_finding, self.job.job_id, finding)

    def _missing_record(self, visit: Visit) -> Finding | None:
        settings = self.pipeline.settings
        if not record_lookup.lookup_for(settings, self.check):
            return None
        if why := record_lookup.why_unprovable(settings, self.name):
            return _not_stored(Result.INCONCLUSIVE, why)
        for polls in _WAITS_BEFORE_LOOKS:
            if self.deadline.left < (wait := polls * settings.timing.poll_interval) + settings.timing.http_timeout / 2:
                detail = "the solve left too little time to wait for the record"
                return Finding(Result.INCONCLUSIVE, Reason.OUT_OF_TIME, detail, Step.LOOKUP)
            time.sleep(wait)
            missing = self._look(visit)
            if missing is None or missing.result is Result.INCONCLUSIVE:
                break
        return missing

    def _look(self, visit: Visit) -> Finding | None:
        try:
            search = lookups.search_for(self.pipeline, self.target_name, self.job)
            lookups.check_allowed(self.pipeline, self.target_name, self.job, search, self.deadline)
            found = visit.look_up(search, self.deadline)
        except Failure as failure:
            lane = Lane(CaptchaType.NONE, self.target_name)
            self.pipeline.store.run(self.deadline, gates.honour, lane, failure, from_provider=False)
            is_broken = isinstance(failure, Transient) and failure.seconds is None  # else we may not ask, or not now
            detail = f"its record cannot be looked up: {failure.detail}"
            return _not_stored(Result.FAILED if is_broken else Result.INCONCLUSIVE, detail)
        if found.presence is Presence.UNCLEAR:
            return _not_stored(Result.INCONCLUSIVE, f"its record cannot be looked up: {found.detail}")
        detail = f"the site accepted the post, but has no record of it: {found.detail}"
        return None if found.is_found else _not_stored(Result.FAILED, detail)


def _not_stored(result: Result, detail: str) -> Finding:
    return Finding(result, Reason.NOT_STORED, detail, Step.LOOKUP)
