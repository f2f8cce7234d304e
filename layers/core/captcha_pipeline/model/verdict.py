"""What became of a post."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Verdict(Enum):
    ACCEPTED = auto()
    REFUSED = auto()
    INVALID = auto()  # the site refused the job's data, so another attempt would end the same way
    NEXT_STEP = auto()  # the reply is another step of the form, and nothing is filed yet
    THROTTLED = auto()  # the post's own reply was 429
    NOT_SENT = auto()
    UNCONFIRMED = auto()  # it may have been accepted


@dataclass(frozen=True)
class PostResult:
    verdict: Verdict
    detail: str = ""  # for the operator; as in Failure, nothing private
    http_status: int | None = None  # of the post's own reply
    final_url: str | None = None  # without its query, a session id or the job's values
    matched: str | None = None  # the rule's key, "both" or "neither"; None if no reply could be judged
    receipt: str | None = field(default=None, repr=False)
    retry_after: float | None = None
    outage: bool = False  # the site did not answer, or answered 5xx
    retry_may_help: bool = True  # False for a refusal that another attempt would meet too
    site_message: str | None = field(default=None, repr=False)  # may echo field values, so it is never logged
    suggested_rule: str | None = field(default=None, repr=False)  # TOML for a rule that this reply would match
    caveat: str = ""  # of an accepted post: what the operator should still know. It becomes the job's detail
    # The judge's `Conditions`, for the filing record. The layers below `sites` only pass it on.
    answer: Any = field(default=None, repr=False, compare=False)
