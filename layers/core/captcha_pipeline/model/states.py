"""A job's states, and the closed set of reasons for being in one. docs/reference/reasons.md explains each."""

from enum import StrEnum


class State(StrEnum):
    WAITING = "waiting"
    SOLVING = "solving"
    POSTING = "posting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (State.WAITING, State.SOLVING, State.POSTING)


class HoldCause(StrEnum):
    """Why a target is held. Where a hold has two causes, the later one here stays, since less can lift it."""

    SIGN_IN = "sign_in"
    JOBS = "jobs"  # too many in a row ended unknown, refused or without a form
    RATE = "rate"  # too many posts in a row were answered with 429
    ROBOTS_TXT = "robots_txt"


class Reason(StrEnum):
    # Progress
    ADMITTED = "admitted"
    SOLVED = "solved"
    ACCEPTED = "accepted"
    NEXT_STEP = "next_step"
    LOOKED_UP = "looked_up"
    REOPENED = "reopened"
    CORRECTED = "corrected"
    RETRIED = "retried"

    # Waits, which cost no attempt
    PLAN_FULL = "plan_full"
    COMPARTMENT_FULL = "compartment_full"
    TARGET_FULL = "target_full"
    TARGET_RATE = "target_rate"
    SUBMIT_RATE = "submit_rate"
    PROVIDER_BUSY = "provider_busy"
    TARGET_BUSY = "target_busy"
    TYPE_BREAKER = "type_breaker"
    TARGET_BREAKER = "target_breaker"
    PAUSED = "paused"
    ACCOUNT_ERROR = "account_error"
    NO_KEY = "no_key"
    KEY_UNREADABLE = "key_unreadable"
    TARGET_HELD = "target_held"
    DEFERRED = "deferred"

    # Transient failures, which cost one
    PAGE_ERROR = "page_error"
    PROVIDER_ERROR = "provider_error"
    SUBMIT_UNKNOWN = "submit_unknown"
    UNSOLVABLE = "unsolvable"
    SOLVE_TIMEOUT = "solve_timeout"
    TOKEN_EXPIRED = "token_expired"
    OUT_OF_TIME = "out_of_time"
    POST_NOT_SENT = "post_not_sent"
    POST_REFUSED = "post_refused"
    WORKER_LOST = "worker_lost"
    INTERNAL_ERROR = "internal_error"

    # Permanent failures
    MALFORMED = "malformed"
    CONFLICT = "conflict"
    REPLACED = "replaced"
    UNDECLARED_TARGET = "undeclared_target"
    AUTHORIZATION_EXPIRED = "authorization_expired"
    UNSUPPORTED_TYPE = "unsupported_type"
    BULKHEAD_FULL = "bulkhead_full"
    BAD_FORM = "bad_form"
    BAD_FIELD = "bad_field"
    BAD_FILE = "bad_file"
    POST_INVALID = "post_invalid"
    WRONG_TYPE = "wrong_type"
    BAD_SITEKEY = "bad_sitekey"
    BAD_IMAGE = "bad_image"
    PROVIDER_REFUSED = "provider_refused"

    # Failures of a check's run only
    TOO_SLOW = "too_slow"
    NOT_STORED = "not_stored"
    CAPTCHA_NOT_CHECKED = "captcha_not_checked"
    NO_CONSENT = "no_consent"

    # Doubt, and decisions
    POST_UNCONFIRMED = "post_unconfirmed"
    ALREADY_THERE = "already_there"
    NOT_AFTER = "not_after"
    CANCELLED = "cancelled"
    RESOLVED_POSTED = "resolved_posted"
    RESOLVED_RETRY = "resolved_retry"
    RESOLVED_NOT_POSTED = "resolved_not_posted"
