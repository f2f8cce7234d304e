"""What became of a post."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Verdict(Enum):
    ACCEPTED = auto()
    REFUSED = auto()
    INVALID = auto()  # the site refused the job's data, so another attempt would end the same way
    NEXT_STEP = auto()  # the reply is another step of the form, and nothing is filed yet
    THROTTLED = auto()  # the post's own reply was 429
    NOT_SENT = auto()
    UNCONFIRMED = auto()  # it may have been accepted


@dataclass(frozen=True, repr=False)
class SentValue:
    """What one visible control sent. Never a token, a password or a hidden control."""

    name: str
    label: str  # "" if the form gives none
    value: str
    choice: str = ""  # the label of the option, radio button or box that has this value


@dataclass(frozen=True, repr=False)
class SentFile:
    name: str  # of the control
    label: str
    file_name: str
    size: int
    sha256: str


@dataclass(frozen=True, repr=False)
class Confirmation:
    """The page that a post ended on, fit to keep: it has no token, password, cookie, control or hidden element."""

    url: str  # with its query, and without a session id
    text: str  # one line for each block; empty if the page did not load
    html: str = ""  # the same words in their elements, for a receipt's selector. It is not safe to serve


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
    site_message: str | None = field(default=None, repr=False)  # may echo field values, so it is never logged
    suggested_rule: str | None = field(default=None, repr=False)  # TOML for a rule that this reply would match
    caveat: str = ""  # of an accepted post: what the operator should still know. It becomes the job's detail
    # The next four may hold the job's values. Of an accepted post, only `files` is read without `record_days`.
    new_lines: tuple[str, ...] = field(default=(), repr=False)  # shown by the reply, and not by the blank page
    confirmation: Confirmation | None = field(default=None, repr=False)
    values: tuple[SentValue, ...] = field(default=(), repr=False)  # of all steps, in the form's order
    files: tuple[SentFile, ...] = field(default=(), repr=False)
