"""The library's front door: a delivery goes in, and an outcome comes out."""

from captcha_pipeline.attempt import Attempt
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Outcome, Retry
from captcha_pipeline.model.job import InvalidJob, parse_message
from captcha_pipeline.model.listener import Listener, log, log_unexpected
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.admission import Lane
from captcha_pipeline.store import Database, DatabaseUnavailable, SendWakes, Store, intake
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.sweep import sweep

# By receive. They add up to more than 14 hours before the message can reach the DLQ.
_OUTAGE_DELAYS = (60, 300, 1800, 3 * 3600, 11 * 3600)


class Pipeline:
    """Safe to share among threads. All pipelines on one database keep the promises together."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        key: str | Secret,
        send_wakes: SendWakes | None,
        listener: Listener | None = None,
    ) -> None:
        self.settings = settings
        self.store = Store(database, settings, send_wakes, listener)
        self.key = key if isinstance(key, Secret) else Secret(key)

    def process(self, delivery: Delivery, seconds_left: float | None = None, *, may_start: bool = True) -> Outcome:
        """Runs at most one attempt, and never raises. With `may_start=False` the job is parked instead."""
        try:
            return self._process(delivery, self._deadline(seconds_left), may_start)
        except DatabaseUnavailable as error:
            log.error("database unreachable", extra={"message_id": delivery.message_id, "detail": str(error)})
            self.store.listener.database_unreachable()
        except Exception as error:
            log_unexpected("delivery failed unexpectedly", error)
        return Retry(_OUTAGE_DELAYS[min(max(delivery.receives, 1), len(_OUTAGE_DELAYS)) - 1])

    def sweep(self, seconds_left: float | None = None) -> None:
        """One pass; call it at least every `sweep_interval`. Raises DatabaseUnavailable."""
        sweep(self.store, self.key, self._deadline(seconds_left).within(2 * self.settings.timing.http_timeout))

    def _deadline(self, seconds_left: float | None) -> Deadline:
        """Before the lease ends, with a moment to spare for the answer to the transport."""
        timeout = self.settings.function_timeout
        spare = (timeout - self.settings.attempt_time) / 3
        return Deadline.after(min(timeout, timeout if seconds_left is None else seconds_left) - spare)

    def _process(self, delivery: Delivery, deadline: Deadline, may_start: bool) -> Outcome:
        # Long enough to ride out a restart, and short enough to leave time for the attempt.
        claim_deadline = deadline.within(self.settings.timing.http_timeout)
        try:
            message = parse_message(delivery.body)
        except InvalidJob as error:
            self.store.run(claim_deadline, intake.reject, delivery, error.job_id, Reason.MALFORMED, str(error))
            return DeadLetter()
        slot = Slot(Lane(message.job.type, target=""))
        claim = self.store.run(claim_deadline, intake.claim, message, delivery, slot, may_start)
        return Attempt(self.store, self.key, claim, deadline).run() if isinstance(claim, intake.Claim) else claim
