"""A site's owner turns the client away by naming it in /robots.txt (RFC 9309)."""

import re
import threading
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Failure, Hold
from captcha_pipeline.sites.site_session import Fetcher

PRODUCT = "captcha-pipeline"
KEPT_FOR = 3600  # seconds
MAX_BYTES = 512_000  # the RFC's 500 KiB; the rest is not read
MAX_LOAD_SECONDS = 5  # the time is taken from a job's attempt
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


def refusal_of(url: Url, directives: list[Directive]) -> Directive | None:
    """The longest pattern decides, and Allow wins a tie."""
    path = unquote(str(url).removeprefix(url.origin))
    covering = (directive for directive in directives if directive.covers(path))
    decisive = max(covering, key=lambda directive: (len(directive.pattern), directive.allows), default=None)
    return None if decisive is None or decisive.allows else decisive


class Robots:
    """Each origin's file is read at most hourly, however many threads ask."""

    def __init__(self, http_timeout: float) -> None:
        self._load_seconds = min(http_timeout / 2, MAX_LOAD_SECONDS)
        self._files: dict[str, tuple[Deadline, list[Directive]]] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._locks_guard = threading.Lock()

    def require_welcome(self, target: Target, url: Url, deadline: Deadline) -> None:
        """Raises Hold if the site's owner has turned this client away from the page."""
        if refusal := refusal_of(url, self._directives(target, url.origin, deadline)):
            raise Hold(
                f"{url.origin}/robots.txt turns {PRODUCT} away (Disallow: {printable(refusal.pattern, 80)}). "
                "Ask the site's owner; the file is read again within an hour"
            )

    def _directives(self, target: Target, origin: str, deadline: Deadline) -> list[Directive]:
        with self._locks_guard:
            lock = self._locks[origin]
        with lock:
            if origin not in self._files or not self._files[origin][0].left:
                directives = _load(target, origin, deadline.within(self._load_seconds))
                if not deadline.left:  # the caller's lack of time says nothing of the site
                    return directives
                self._files[origin] = Deadline.after(KEPT_FOR), directives
            return self._files[origin][1]


def _load(target: Target, origin: str, deadline: Deadline) -> list[Directive]:
    url = Url.parse(f"{origin}/robots.txt")
    try:
        reply = Fetcher(target).get("robots.txt", url, deadline, {"Accept": "text/plain, */*;q=0.5"}, [])
    except Failure:
        return []
    return directives_for_us(reply.body[:MAX_BYTES].decode("utf-8-sig", "replace"))
