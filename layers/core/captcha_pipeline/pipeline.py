"""The library's front door: a delivery goes in, and an outcome comes out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from captcha_pipeline.attempt import Attempt
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome, retry_after_outage
from captcha_pipeline.model.job import InvalidJob, parse_message
from captcha_pipeline.model.listener import Listener, log, log_unexpected
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.context import ReadSecretUrl
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.account import Passwords
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline.store import Database, DatabaseUnavailable, NewerSchema, SendWakes, Store, claims, intake
from captcha_pipeline.store.claims import Claim, Wanted
from captcha_pipeline.store.sign_ins import StoredLedger
from captcha_pipeline.store.slots import Slot


class Pipeline:
    """Safe to share among threads. All pipelines on one database keep the promises together.

    With `pulls`, its host calls `run_next` when the listener hears `work_available`, so waiting jobs get no wakes.
    """

    def __init__(
        self,
        settings: Settings,
        database: Database,
        key: str | Secret,
        send_wakes: SendWakes | None,
        listener: Listener | None = None,
        *,
        passwords: Passwords | None = None,
        files: FileSource | None = None,
        pulls: bool = False,
        secret_urls: ReadSecretUrl | None = None,
    ) -> None:
        self.settings = settings
        self.store = Store(database, settings, send_wakes, listener, pulls=pulls)
        self.key = key if isinstance(key, Secret) else Secret(key)
        self.visits = Visits(settings, StoredLedger(self.store), passwords, files)
        self.robots = Robots(settings.timing.http_timeout)
        self.secret_urls = secret_urls
        self._usual_solve_seconds = settings.first_wait(CaptchaType.RECAPTCHA_V2)

    def process(self, delivery: Delivery, seconds_left: float | None = None, *, may_start: bool = True) -> Outcome:
        """Runs at most one attempt, and never raises. With `may_start=False` the job is parked instead."""
        try:
            return self._process(delivery, self._deadline(seconds_left), may_start)
        except Exception as error:
            self._report(error, delivery.message_id)
            return retry_after_outage(delivery)

    def take_in(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        """Records the messages in one transaction, and parks their jobs for `run_next`. Never raises."""
        try:
            return self._take_in(deliveries, Deadline.after(self.settings.timing.http_timeout))
        except Exception as error:
            if len(deliveries) > 1 and not isinstance(error, DatabaseUnavailable | NewerSchema):  # one may be the cause
                return [outcome for delivery in deliveries for outcome in self.take_in([delivery])]
            self._report(error)
            return [retry_after_outage(delivery) for delivery in deliveries]

    def run_next(
        self,
        seconds_left: float | None = None,
        *,
        ahead: bool = False,
        among: Collection[str] | None = None,
        checks_only: bool = False,
    ) -> bool:
        """Takes the job whose turn it is from Postgres, and runs one attempt. False if none may start. Never raises.

        With `ahead`, it may load a job's page while the plan is still full, and then wait for a slot.
        """
        if self.store.standby.is_closed or (seconds_left is not None and seconds_left < self.settings.attempt_time):
            return False
        deadline = self._deadline(seconds_left)
        ending_age = max(self._usual_solve_seconds - self.settings.timing.http_timeout, 0)
        wanted = Wanted(ahead and seconds_left is None, ending_age, among, checks_only)
        try:
            claim = self.store.run(self._to_claim(deadline), claims.claim_next, _new_slot(), wanted)
            if isinstance(claim, Claim):
                self._attempt(claim, Deadline(deadline.at + claim.slot.standby * self.settings.standby_time))
        except Exception as error:
            self._report(error)
            return False
        return bool(claim)

    def stop_starting(self) -> None:
        """`run_next` takes no more jobs, and those that have only loaded their page are parked again."""
        self.store.standby.close()

    def sweep(self, seconds_left: float | None = None) -> None:
        """One pass; call it at least every `sweep_interval`. Raises DatabaseUnavailable, or NewerSchema."""
        from captcha_pipeline.sweep import sweep  # late: Lambda's worker never sweeps, and starts sooner without it

        sweep(self, self._deadline(seconds_left))

    def _process(self, delivery: Delivery, deadline: Deadline, may_start: bool) -> Outcome:
        try:
            message = parse_message(delivery.body)
        except InvalidJob as error:
            return self._reject(delivery, error, self._to_claim(deadline))
        claim = self.store.run(self._to_claim(deadline), intake.claim, message, delivery, _new_slot(), may_start)
        if not isinstance(claim, Claim):
            return claim
        outcome = self._attempt(claim, deadline)
        return replace(outcome, attempted=True) if isinstance(outcome, Done) else outcome

    def _take_in(self, deliveries: Sequence[Delivery], deadline: Deadline) -> list[Outcome]:
        batch, rejected = [], {}
        for place, delivery in enumerate(deliveries):
            try:
                message = parse_message(delivery.body)
                batch.append((message, self.settings.with_defaults(message.job), delivery))
            except InvalidJob as error:
                rejected[place] = self._reject(delivery, error, deadline)
        targets = {self.settings.target_name(Url.parse(job.pageurl)) or "" for _, job, _ in batch}
        recorded = iter(self.store.run(deadline, intake.take_in, batch, targets) if batch else [])
        return [rejected.get(place) or next(recorded) for place in range(len(deliveries))]

    def _attempt(self, claim: Claim, deadline: Deadline) -> Outcome:
        outcome = Attempt(self, claim, deadline).run()
        if seconds := claim.seconds.get("solve_seconds"):
            self._usual_solve_seconds += (seconds - self._usual_solve_seconds) / 5
        return outcome

    def _reject(self, delivery: Delivery, error: InvalidJob, deadline: Deadline) -> Outcome:
        self.store.run(
            deadline, intake.reject, delivery, error.job_id, Reason.MALFORMED, str(error), error.metadata_json
        )
        return DeadLetter()

    def _deadline(self, seconds_left: float | None) -> Deadline:
        """Before the lease ends, with a moment to spare for the answer to the transport."""
        timeout = self.settings.function_timeout
        spare = (timeout - self.settings.attempt_time) / 3
        return Deadline.after(min(timeout, timeout if seconds_left is None else seconds_left) - spare)

    def _to_claim(self, deadline: Deadline) -> Deadline:
        """Long enough to ride out a restart, and short enough to leave time for the attempt."""
        return deadline.within(self.settings.timing.http_timeout)

    def _report(self, error: Exception, message_id: str | None = None) -> None:
        if isinstance(error, DatabaseUnavailable):
            log.error("database unreachable", extra={"message_id": message_id, "detail": str(error)})
            self.store.listener.database_unreachable()
        elif isinstance(error, NewerSchema):
            log.error("database is newer", extra={"message_id": message_id, "detail": str(error)})
        else:
            log_unexpected("delivery failed unexpectedly", error)


def _new_slot() -> Slot:
    """Its lane is known once it is taken."""
    return Slot(Lane(CaptchaType.NONE, target=""))
