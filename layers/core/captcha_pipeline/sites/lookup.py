"""Asks a target's lookup page whether the site has a job's post."""

import random
import string
from dataclasses import dataclass, field
from enum import Enum, auto

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.lookup import Lookup
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.judging import Answer, Baseline, Conditions
from captcha_pipeline.sites.judging.answer import leads_to
from captcha_pipeline.sites.judging.evidence import Purpose
from captcha_pipeline.sites.judging.phrases import longer_values, single_spaced
from captcha_pipeline.sites.judging.receipts import receipt
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, Fetcher, require_success

_NO_SUCH_RECORD = (404, 410)
_RANDOM_CHARACTERS = 8  # at least, so that the value is nobody's
_ALPHABETS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)


class Presence(Enum):
    FOUND = auto()
    ABSENT = auto()
    UNCLEAR = auto()  # the page proves nothing either way


@dataclass(frozen=True)
class Finding:
    """A record is new only if an earlier look found it ABSENT: an old one's page may change by itself."""

    presence: Presence
    detail: str  # as in Failure, nothing private
    receipt: str | None = field(default=None, repr=False)

    @property
    def is_found(self) -> bool:
        return self.presence is Presence.FOUND


class Search:
    """Raises Permanent if the job has no value for the URL."""

    def __init__(self, lookup: Lookup, job: Job, http_timeout: float) -> None:
        self._lookup, self._job, self._http_timeout = lookup, job, http_timeout
        self._values = {name: _value(job, name) for name in lookup.placeholders}
        self.url = self._url(self._values)

    def run(self, fetcher: Fetcher, deadline: Deadline) -> Finding:
        """Raises a Failure if a page does not load."""
        values = [*_field_texts(self._job), *self._values.values()]
        page = self._ask(fetcher, self.url, Baseline((), values, self._job.fields, secrets=fetcher.secrets), deadline)
        if _is_a_sign_in(page):
            return Finding(Presence.UNCLEAR, "the lookup page asked for a sign-in")
        if page.answer.page and not page.evidence:
            return Finding(Presence.UNCLEAR, "the lookup page is too large or nested too deeply to read")
        is_match = self._matches(page)
        # One value at a time: with all of them random, a heading that depends on just one would be missing too.
        for name, value in self._values.items():
            if is_match or _count(value, page):
                decoy = _random_like(value)
                control = self._ask(fetcher, self._url(self._values | {name: decoy}), Baseline((), [decoy]), deadline)
                if doubt := self._why_it_proves_nothing(name, page, control, decoy):
                    return Finding(Presence.UNCLEAR, doubt)
        if is_match:
            return Finding(Presence.FOUND, "found", receipt(page))
        return Finding(Presence.ABSENT, f"the lookup page answered {page.answer.own.status}, and found did not match")

    def _matches(self, page: Conditions) -> bool:
        return bool(page.answer.page and page.match(self._lookup.found, Purpose.PROOF))

    def _why_it_proves_nothing(self, name: str, page: Conditions, control: Conditions, decoy: str) -> str:
        """`control` is the same page, asked for a random value in place of the job's."""
        value, placeholder = self._values[name], f"{{{printable(name)}}}"
        if self._matches(control):
            return f"found also matches for a random {placeholder}. Choose words that only a record shows"
        if _asks_for_a_password(control) and not _asks_for_a_password(page):
            return "the session ended before the match was confirmed"
        file_names = {file.name.casefold() for files in self._job.files.values() for file in files}
        if _longer_values(value, page) - _longer_values(value, control) - file_names:
            return f"the page shows {placeholder} inside a longer value, so it may be another record's"
        is_listed = _count(value, page) > _count(value, control) + _count(decoy, control)
        if is_listed and not self._matches(page) and len(self._values) == 1:
            return f"the page lists {placeholder}, but found did not match"
        return ""

    def _url(self, values: dict[str, str]) -> Url:
        try:
            return self._lookup.filled(values)
        except ValueError as error:
            raise Permanent(Reason.BAD_FIELD, f"lookup.url {error}") from None

    def _ask(self, fetcher: Fetcher, url: Url, baseline: Baseline, deadline: Deadline) -> Conditions:
        trail: list[Url] = []
        fetcher.take_new_cookies()
        limit = deadline.within(self._http_timeout)
        reply = fetcher.follow("the lookup page", url, limit, {"Accept": ACCEPT_PAGES}, trail, has_values=True)
        page = None if reply.status in _NO_SUCH_RECORD else require_success("the lookup page", reply)
        answer = Answer(reply, page, tuple(trail[1:]), cookies=fetcher.take_new_cookies())
        return Conditions(answer, baseline, fetcher.target)


def _value(job: Job, placeholder: str) -> str:
    kind, _, name = placeholder.partition(".")
    value = job.job_id if kind == "job_id" else (job.fields if kind == "fields" else job.metadata or {}).get(name)
    # An empty value, or the dots of a path, would ask for everyone's records.
    if isinstance(value, bool) or not isinstance(value, str | int) or not any(map(str.isalnum, str(value))):
        raise Permanent(Reason.BAD_FIELD, f"the job has no single value for {{{printable(placeholder)}}} in lookup.url")
    return str(value)


def _field_texts(job: Job) -> list[str]:
    lists = (value if isinstance(value, tuple) else (value,) for value in job.fields.values())
    return [text for values in lists for text in values if isinstance(text, str)]


def _random_like(value: str) -> str:
    """Of the same shape, since a site may have another page for a reference that is malformed."""
    places = [place for place, char in enumerate(value) if char.isalnum()]
    last = places[-1]
    padded = value[:last] + value[last] * max(0, _RANDOM_CHARACTERS - len(places)) + value[last:]
    return "".join(_another(char) if char.isalnum() else char for char in padded)


def _another(char: str) -> str:
    alphabet = next((alphabet for alphabet in _ALPHABETS if char in alphabet), string.ascii_lowercase)
    return random.choice(alphabet.replace(char, ""))


def _lines(page: Conditions) -> list[str]:
    """Hidden ones too, since they can only cast doubt."""
    return [line.text for line in page.evidence.reply.lines] if page.evidence else []


def _count(value: str, page: Conditions) -> int:
    wanted = single_spaced(value).casefold()
    return sum(line.casefold().count(wanted) for line in _lines(page))


def _longer_values(value: str, page: Conditions) -> set[str]:
    return {longer for line in _lines(page) for longer in longer_values(value, line)}


def _asks_for_a_password(page: Conditions) -> bool:
    return page.evidence is not None and page.evidence.reply.has_password_box


def _is_a_sign_in(page: Conditions) -> bool:
    """An open site may have a password box on every page."""
    sign_in = page.target.sign_in
    if not sign_in:
        return False
    return _asks_for_a_password(page) or leads_to(page.answer.final_url, Url.parse(sign_in.pageurl))
