"""Names for a new target, its check and its password's variable."""

import re
from collections.abc import Collection, Iterable
from itertools import chain, count
from unicodedata import normalize
from urllib.parse import unquote

from captcha_pipeline.base.urls import Url

_ANY_SITE_HAS = {"www", "index", "default", "php", "html", "htm", "asp", "aspx", "jsp", "cgi", "bin"}
_PUBLIC_SECOND_LEVELS = {"ac", "co", "com", "edu", "gov", "net", "org"}


def target_name(page: Url, taken: Collection[str]) -> str:
    """portal.acme.co.uk gives portal-acme. An address or localhost says nothing, so there the path gives the name."""
    labels = [] if re.fullmatch(r"[\d.]+|\[.*\]|localhost", page.host) else page.host.rstrip(".").split(".")
    if len(labels) > 1:
        labels = labels[: -2 if len(labels) > 2 and labels[-2] in _PUBLIC_SECOND_LEVELS else -1]
    site, form = _words(" ".join(labels))[-3:], _words(unquote(page.path))[-2:]
    return unused(["-".join(site or form) or "local", "-".join(site + form) or "local"], taken)


def check_name(target: str, taken: Collection[str]) -> str:
    return unused(["-".join(re.findall("[A-Za-z0-9]+", _in_ascii(target)))[:90] or "form"], taken)


def password_variable(target: str, taken: Collection[str]) -> str:
    stem = "_".join(re.findall("[A-Z0-9]+", _in_ascii(target).upper()))[:80].lstrip("0123456789_")
    return unused([f"{stem or 'PORTAL'}_PASSWORD"], taken, separator="_")


def unused(names: list[str], taken: Collection[str], separator: str = "-") -> str:
    """The first that is free, else the last with a number."""
    candidates: Iterable[str] = chain(names, (f"{names[-1]}{separator}{number}" for number in count(2)))
    return next(name for name in candidates if name not in taken)


def _words(text: str) -> list[str]:
    words = re.findall("[a-z0-9]+", _in_ascii(text).lower())
    return [word[:18] for word in words if word not in _ANY_SITE_HAS and not word.isdecimal()]


def _in_ascii(text: str) -> str:
    return normalize("NFKD", text).encode("ascii", "ignore").decode()
