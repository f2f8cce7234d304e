"""Takes secrets out of what a site says, and a job's values out of its addresses, before either is kept or logged."""

import html
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from urllib.parse import quote, quote_plus, unquote

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.config.reply_rules import alternatives

HIDDEN = "[hidden]"
_SESSION_IN_A_LINK = re.compile(r"(?i)((?:jsessionid|phpsessid)=)[\w.!~-]+")
_SHORTEST_IN_A_WORD = 4  # anything shorter is inside ordinary words too
_TELLING_START = 20  # characters. A debugging page may show only the start of a long token
_WORD = re.compile(r"[^\W_]+")


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """In any case, and also as HTML, JSON, Python or a URL would spell them."""
    lower = text.lower()
    for spelling in sorted({each for secret in secrets for each in _spellings(secret)}, key=len, reverse=True):
        start = spelling[:_TELLING_START]
        if start.lower() in lower:
            pattern = re.escape(spelling)
            if len(spelling) > _TELLING_START:
                pattern += rf"|{re.escape(start)}[\w.%=+/:-]*"
            elif len(spelling) < _SHORTEST_IN_A_WORD:
                pattern = rf"(?<!\w){pattern}(?!\w)"
            text = re.sub(pattern, HIDDEN, text, flags=re.IGNORECASE)
    return _SESSION_IN_A_LINK.sub(rf"\1{HIDDEN}", text) if "id=" in lower else text


def shown_address(
    url: Url, target: Target, secrets: Sequence[str], values: Sequence[str], pageurl: Url | None = None
) -> str:
    """The origin and path, with * for each segment that holds a secret or one of the job's values, even as a slug."""
    known = _segments_that_the_user_wrote(target, pageurl)
    segments = url.public.removeprefix(url.origin).split("/")
    if set(segments) <= known:
        return url.public
    private = [words for text in (*secrets, *values) if (words := _words(text))]
    path = "/".join("*" if part not in known and _repeats(unquote(part), private) else part for part in segments)
    return url.origin + hide_secrets(path, secrets)


def _spellings(secret: str) -> set[str]:
    spelled = {secret, html.escape(secret), html.escape(secret, quote=False), repr(secret)[1:-1]}
    spelled |= {json.dumps(secret, ensure_ascii=escapes)[1:-1] for escapes in (True, False)}
    spelled |= {encode(secret, errors="replace") for encode in (quote, quote_plus)}
    spelled |= {quote(secret, safe="", errors="replace"), html.unescape(re.sub("<[^<>]*>?", "", secret))}
    return {text for each in spelled if (text := " ".join(each.split()))}


def _segments_that_the_user_wrote(target: Target, pageurl: Url | None) -> set[str]:
    rules = (target.success, target.failure, target.invalid, target.next_step)
    paths = [rule.redirect or "" for each in rules for rule in alternatives(each)]
    paths += [pageurl.path if pageurl else "", Url.parse(target.sign_in.pageurl).path if target.sign_in else ""]
    return {segment for path in paths for segment in path.split("/")}


def _repeats(segment: str, texts: list[list[str]]) -> bool:
    words = _words(segment)
    joined, telling = "".join(words), {word for word in words if len(word) > 2}
    for text in texts if joined else ():
        whole = "".join(text)
        is_cut_short = len(joined) > 3 and whole.startswith(joined)
        if whole == joined or (len(whole) > 2 and whole in joined) or is_cut_short or not telling.isdisjoint(text):
            return True
    return False


def _words(text: str) -> list[str]:
    """Without case or accents, which a slug drops."""
    letters = unicodedata.normalize("NFKD", text[:1000].casefold())
    return _WORD.findall("".join(char for char in letters if not unicodedata.combining(char)))
