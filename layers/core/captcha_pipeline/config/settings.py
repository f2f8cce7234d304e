"""The settings as a whole, and the values that follow from them."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, StrictBool, StringConstraints, field_validator, model_validator

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Model
from captcha_pipeline.config.aws import AwsSettings
from captcha_pipeline.config.check_settings import Check, CheckName, require_runnable
from captcha_pipeline.config.maintenance import Maintenance, require_known_targets
from captcha_pipeline.config.secret_urls import HeartbeatUrl, NotifyUrl
from captcha_pipeline.config.sheet_mapping import MappingName, SheetMapping
from captcha_pipeline.config.targets import Target
from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import ONLY_FOR_TYPES, Job
from captcha_pipeline.model.states import Reason

MAX_RECEIVES = 5  # the queue's maxReceiveCount
MAX_THREADS = 10_000

Seconds = Annotated[float, Field(gt=0, le=43_200, strict=True)]  # SQS hides a message for 12 hours at most
# The length is not in the pattern, where it would slow every cold start.
TargetName = Annotated[str, StringConstraints(pattern=r"^[\w .-]+$", max_length=100)]
Count = Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]


class ProviderSettings(Model):
    base_url: str = "https://ocr.captchaai.com"
    threads: int = Field(default=5, ge=1, le=MAX_THREADS, strict=True)
    submits_per_second: float = Field(default=5, gt=0, le=1_000_000, strict=True)
    max_attempts: Count = 3
    hcaptcha: StrictBool = False

    @field_validator("base_url")
    @classmethod
    def _keep_the_key_private(cls, text: str) -> str:
        url = Url.parse(text)
        if not url.is_secure_or_local or url.query:
            raise ValueError("should use https (http only for loopback) and have no query")
        return url.without_query.rstrip("/")


class Timing(Model):
    first_wait: Annotated[float, Field(ge=0, strict=True)] | None = None
    poll_interval: Seconds = 5
    solve_deadline: Seconds = 120
    http_timeout: Seconds = 15
    retry_delay: Seconds = 30
    visibility_timeout: Seconds = 180
    task_lifetime: Seconds = 300
    sweep_interval: Seconds = 60


class TypeSettings(Model):
    weight: Count = 1
    max_concurrent: Count | None = None
    max_waiting: Annotated[int, Field(ge=0, le=1_000_000_000, strict=True)] | None = None
    solve_deadline: Seconds | None = None


class Breakers(Model):
    type_failures: Count = 5
    target_failures: Count = 5
    target_misses: int = Field(default=5, ge=0, le=1_000_000_000, strict=True)
    max_doublings: int = Field(default=3, ge=0, le=10, strict=True)


_UNLISTED_TYPE = TypeSettings()


class Settings(Model):
    provider: ProviderSettings = ProviderSettings()
    timing: Timing = Timing()
    types: dict[CaptchaType, TypeSettings] = Field(default_factory=dict)
    breakers: Breakers = Breakers()
    targets: dict[TargetName, Target] = Field(default_factory=dict)
    checks: dict[CheckName, Check] = Field(default_factory=dict)
    sheets: dict[MappingName, SheetMapping] = Field(default_factory=dict, exclude=True, repr=False)  # field values
    notify_url: NotifyUrl | None = Field(default=None, exclude=True, repr=False)  # a secret, so no dump holds it
    heartbeat_url: HeartbeatUrl | None = Field(default=None, exclude=True, repr=False)
    maintenance: dict[CheckName, Maintenance] = Field(default_factory=dict)
    aws: AwsSettings = AwsSettings()

    def without_watching(self) -> Self:
        """For a host that comes and goes: it starts no check, and its heartbeat would hide a dead worker."""
        return self.model_copy(update={"checks": {}, "notify_url": None, "heartbeat_url": None})

    def lane_type(self, job: Job, check_name: str | None) -> CaptchaType:
        """A run that posts a bad token buys nothing, so it waits for neither a thread nor the provider."""
        check = self.checks.get(check_name) if check_name else None
        return CaptchaType.NONE if check and check.bad_token else job.type

    def for_type(self, captcha_type: CaptchaType) -> TypeSettings:
        return self.types.get(captcha_type, _UNLISTED_TYPE)

    def weight(self, captcha_type: CaptchaType) -> int:
        return 0 if captcha_type is CaptchaType.NONE else self.for_type(captcha_type).weight

    def max_concurrent(self, captcha_type: CaptchaType) -> int:
        kept_for_other_types = captcha_type is not CaptchaType.NONE and len(self.types.keys() - {CaptchaType.NONE}) > 1
        return self.for_type(captcha_type).max_concurrent or max(1, self.provider.threads - kept_for_other_types)

    def first_wait(self, captcha_type: CaptchaType) -> float:
        return TRAITS[captcha_type].first_wait if self.timing.first_wait is None else self.timing.first_wait

    def solve_deadline(self, captcha_type: CaptchaType) -> float:
        return self.for_type(captcha_type).solve_deadline or self.timing.solve_deadline

    @cached_property
    def attempt_time(self) -> float:
        """The longest that a page load, a solve, its last poll and a post can take together."""
        return max(map(self.solve_deadline, CaptchaType)) + 3 * self.timing.http_timeout

    @property
    def function_timeout(self) -> float:
        """Attempt, function, lease and visibility end in that order, so a message returns after its worker is gone."""
        return self.attempt_time + (self.timing.visibility_timeout - self.attempt_time) / 3

    @property
    def lease_time(self) -> float:
        return (self.function_timeout + self.timing.visibility_timeout) / 2

    @property
    def standby_time(self) -> float:
        """How long a page that was loaded ahead may wait for a slot, before it is dropped as stale."""
        return 2 * self.timing.http_timeout

    def target_name(self, url: Url) -> str | None:
        """The target whose longest prefix covers the page, if any does."""
        owners = self._owners.get(url.origin, {})
        starts = (url.path[:length] for length in self._prefix_lengths)
        return next((owners[start] for start in starts if start in owners), None)

    @cached_property
    def _owners(self) -> dict[str, dict[str, str]]:
        """By origin and path prefix, so that finding a job's target takes as long among a thousand as among two."""
        owners: dict[str, dict[str, str]] = {}
        for name, target in self.targets.items():
            for origin in target.origins:
                owners.setdefault(origin, {}).update(dict.fromkeys(target.prefixes, name))
        return owners

    @cached_property
    def _prefix_lengths(self) -> list[int]:
        return sorted({len(prefix) for owners in self._owners.values() for prefix in owners}, reverse=True)

    def with_defaults(self, job: Job) -> Job:
        """The job as it is run: the keys that it does not give come from its target."""
        target = self.targets.get(self.target_name(Url.parse(job.pageurl)) or "")
        if target is None:
            return job
        captcha_type = job.type if "type" in job.model_fields_set else target.type or job.type
        defaults: dict[str, object] = {"form": target.form}
        if target.type in (None, captcha_type):  # the rest describe the target's own widget
            defaults |= {key: getattr(target, key) for key in ("token_field", "action", "image_selector")}
        update = {
            key: value
            for key, value in defaults.items()
            if value and not getattr(job, key) and captcha_type in ONLY_FOR_TYPES.get(key, CaptchaType)
        }
        return job.model_copy(update=update | {"type": captcha_type}) if update or captcha_type != job.type else job

    def require_authorized(self, url: Url, now: datetime) -> None:
        """Raises Permanent if the target that covers this address has expired, whichever target's page led to it."""
        if (name := self.target_name(url)) and (target := self.targets[name]).has_expired(now):
            fix = f"Renew it, then update targets.{name}.expires."
            raise Permanent(Reason.AUTHORIZATION_EXPIRED, f"the authorization ended on {target.expires}. {fix}")

    def authorize(self, pageurl: str, submit_url: str | None, captcha_type: CaptchaType, now: datetime) -> str:
        """The name of the target under which such a job may run. Raises Permanent if it may not."""
        page = Url.parse(pageurl)
        name = self.target_name(page)
        if name is None:
            fix = "Declare it under [targets], or fix pageurl."
            raise Permanent(Reason.UNDECLARED_TARGET, f"no target covers {page.without_query}. {fix}")
        target = self.targets[name]
        if submit_url and not target.allows(post := Url.parse(submit_url)):
            fix = f"Add it to targets.{name}.origins, or fix submit_url."
            raise Permanent(Reason.UNDECLARED_TARGET, f"submit_url leads to {post.origin}. {fix}")
        if target.has_expired(now):
            self.require_authorized(page, now)
        if submit_url:
            self.require_authorized(Url.parse(submit_url), now)
        if captcha_type is CaptchaType.HCAPTCHA and not self.provider.hcaptcha:
            fix = "Set provider.hcaptcha = true only for a service that does."
            raise Permanent(Reason.UNSUPPORTED_TYPE, f"CaptchaAI does not solve hCaptcha. {fix}")
        return name

    @model_validator(mode="after")
    def _refuse_weights_above_the_plan(self) -> Self:
        if self.for_type(CaptchaType.NONE).weight != 1:
            raise ValueError("types.none.weight: a form with no CAPTCHA takes no thread. Remove it.")
        for name, settings in self.types.items():
            if settings.weight > self.provider.threads:
                raise ValueError(
                    f"types.{name}.weight: {settings.weight} is above provider.threads ({self.provider.threads}), "
                    "so no such job could start. Lower it."
                )
        return self

    @model_validator(mode="after")
    def _refuse_timings_that_cannot_fit(self) -> Self:
        if self.timing.visibility_timeout <= self.attempt_time:
            raise ValueError(
                f"timing.visibility_timeout: should be above solve_deadline + 3 x http_timeout "
                f"({self.attempt_time:g} s). Raise it, or lower those."
            )
        for name in CaptchaType:
            deadline = self.solve_deadline(name)
            key = f"types.{name}" if self.for_type(name).solve_deadline else "timing"
            if self.first_wait(name) >= deadline:
                raise ValueError(
                    f"{key}.solve_deadline: should be above first_wait ({self.first_wait(name):g} s for {name}), "
                    "or no result is ever read. Raise it, or lower timing.first_wait."
                )
            if self.timing.task_lifetime < deadline:
                raise ValueError(
                    f"timing.task_lifetime: should be at least {key}.solve_deadline ({deadline:g} s), "
                    "or a slot could end while its task is awaited. Raise it."
                )
        return self

    @model_validator(mode="after")
    def _refuse_ambiguous_targets(self) -> Self:
        owners: dict[str, str] = {}
        for name, target in self.targets.items():
            for page in (origin + prefix for origin in target.origins for prefix in target.prefixes):
                if owners.setdefault(page, name) != name:
                    raise ValueError(
                        f"targets.{owners[page]} and targets.{name} both cover {page}. Tell them apart with paths."
                    )
        return self

    @model_validator(mode="after")
    def _refuse_checks_that_cannot_run(self) -> Self:
        def authorize(job: Job, now: datetime) -> str:
            return self.authorize(job.pageurl, job.submit_url, self.with_defaults(job).type, now)

        require_runnable(self.checks, self.targets, authorize)
        require_known_targets(self.maintenance, self.targets)
        return self
