"""A site's owner turns the client away by naming it in /robots.txt (RFC 9309)."""

import re
import threading
import time
from dataclasses import dataclass, field
from math import inf
from urllib.parse import unquote

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Failure, Hold, Transient
from captcha_pipeline.model.states import HoldCause, Reason
from captcha_pipeline.sites.site_session import Fetcher, is_temporary, require_no_outage

PRODUCT = "captcha-pipeline"
KEPT_FOR = 3600  # seconds
REFUSAL_KEPT_FOR = 60  # shorter, so that `resume` works soon after the owner has changed the file
MAX_BYTES = 512_000  # the RFC's 500 KiB; the rest is not read
_PRODUCT_TOKEN = re.compile(r"[a-z_-]*")


@dataclass(frozen=True)
class Directive:
    allows: bool
    pattern: str

    def covers(self, path: str) -> bool:
        """Searches piece by piece: a regular expression would backtrack over many stars."""
        first, *rest = map(unquote, self.pattern.removesuffix("$").split("*"))
        if not path.startswith(first):
            return False
        position = len(first)
        last = rest.pop() if rest and self.pattern.endswith("$") else None
        for piece in rest:
            if (position := path.find(piece, position)) < 0:
                return False
            position += len(piece)
        if last is not None:
            return path[position:].endswith(last)
        return position == len(path) or not self.pattern.endswith("$")


def directives_for_us(text: str) -> list[Directive]:
    """Those of the groups that name this client. urllib.robotparser cannot leave `*` out, and knows no wildcard."""
    found = []
    named = group_has_rules = False
    for line in text.splitlines():
        key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        if key.lower() == "user-agent":
            is_us = _PRODUCT_TOKEN.findall(value.lower())[0] == PRODUCT
            named, group_has_rules = is_us or (named and not group_has_rules), False
        elif key.lower() in ("allow", "disallow"):
            group_has_rules = True
            if named and value:
                found.append(Directive(key.lower() == "allow", value))
    return found


def deciding(url: Url, directives: list[Directive]) -> Directive | None:
    """The longest pattern decides, and Allow wins a tie."""
    path = unquote(url.public.removeprefix(url.origin) + (f"?{url.query}" if url.query else ""))
    covering = (directive for directive in directives if directive.covers(path))
    return max(covering, key=lambda directive: (len(directive.pattern), directive.allows), default=None)


@dataclass
class _File:
    """What is known of one origin's robots.txt."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    directives: list[Directive] = field(default_factory=list)
    read_at: float = -inf
    failure: Failure | None = None  # of the last try
    failed_at: float = -inf

    def refusal_of(self, url: Url) -> Directive | None:
        directive = deciding(url, self.directives)
        return None if directive is None or directive.allows else directive


class Robots:
    """Each origin's file is read about hourly, however many threads ask."""

    def __init__(self, http_timeout: float) -> None:
        self._http_timeout = http_timeout
        self._files: dict[str, _File] = {}

    def check_robots_txt(self, target: Target, url: Url, deadline: Deadline) -> None:
        """Raises Hold if the site's owner has turned this client away from the page.

        A file that answers 5xx or not at all raises as any page does in an outage, and a known refusal stands.
        """
        asked_at, file = time.monotonic(), self._files.setdefault(url.origin, _File())
        with file.lock:
            is_old = asked_at - file.read_at >= (REFUSAL_KEPT_FOR if file.refusal_of(url) else KEPT_FOR)
            if is_old and file.failed_at < asked_at:  # those who waited for a try that failed share its failure
                self._read(file, target, url.origin, deadline)
            refusal, failure = file.refusal_of(url), file.failure if is_old else None
        if refusal:
            raise Hold(
                f"{url.origin}/robots.txt turns {PRODUCT} away (Disallow: {printable(refusal.pattern, 80)}). "
                "Ask the site's owner, and resume once the file has changed",
                HoldCause.ROBOTS_TXT,
            )
        if failure:
            raise failure.with_traceback(None)

    def owner_allows(self, target: Target, url: Url, deadline: Deadline) -> bool:
        """Whether the file, read anew, names this client and has an Allow for the page. Raises in an outage."""
        directive = deciding(url, _load(target, url.origin, deadline.within(self._http_timeout)) or [])
        return directive is not None and directive.allows

    def _read(self, file: _File, target: Target, origin: str, deadline: Deadline) -> None:
        try:
            directives = _load(target, origin, deadline.within(self._http_timeout))
        except Failure as failure:
            out_of_time = Transient(Reason.OUT_OF_TIME, "too little time was left to read robots.txt")
            file.failure, file.failed_at = failure if deadline.left else out_of_time, time.monotonic()
        else:
            file.directives = file.directives if directives is None else directives
            file.failure, file.read_at = None, time.monotonic()


def _load(target: Target, origin: str, deadline: Deadline) -> list[Directive] | None:
    """None if it cannot be had, as when it redirects out of the target. Raises a Failure in an outage."""
    url, headers = Url.parse(f"{origin}/robots.txt"), {"Accept": "text/plain, */*;q=0.5"}
    try:
        reply = Fetcher(target).follow("the file", url, deadline, headers, [])
    except Failure as failure:
        if is_temporary(failure):
            raise
        return None
    require_no_outage(str(url), reply)
    return directives_for_us(reply.body[:MAX_BYTES].decode("utf-8-sig", "replace")) if reply.status < 300 else []
