"""Where a line has a phrase in its own right, and not inside its opposite or inside a longer value."""

import re
import unicodedata
from collections.abc import Iterator

from captcha_pipeline.sites.judging.negations import is_denied

# Thai, Lao, Tibetan, Myanmar, Khmer, the kana and the Chinese characters are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]")
_JOINERS = "-_/.+\u2010\u2011\u2013"
_THOUSANDS = re.compile(r"(?<=\d)[,'](?=\d{3})")
_LONGEST_TOKEN = 100


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def without_break_hints(text: str) -> str:
    """A soft hyphen or a zero-width space only says where a line may break."""
    return text.replace("\u00ad", "").replace("\u200b", "")


def places(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


def starts_a_word(text: str, start: int) -> bool:
    return not (start and _is_in_a_word(text[start]) and _is_in_a_word(text[start - 1]))


def stands_alone(line: str, start: int, earlier: str = "") -> bool:
    """False for "approved" in "unapproved", "non-approved" and "not approved"."""
    before = line[max(0, start - 2) : start]
    is_compound = before.endswith(("-", "_")) and before[-2:-1].isalpha() and line[start].isalpha()
    return starts_a_word(line, start) and not is_compound and not is_denied(line, start, earlier)


def longer_values(value: str, line: str) -> set[str]:
    """Those that hold the value, in lower case: R-10, XR-1 and R-1-B for R-1."""
    value, line = (_THOUSANDS.sub(".", text.casefold()) for text in (single_spaced(value), line))
    found = set()
    for start in places(value, line):
        before = _continuation(line[max(0, start - _LONGEST_TOKEN) : start][::-1], value[0])[::-1]
        after = _continuation(line[start + len(value) : start + len(value) + _LONGEST_TOKEN], value[-1])
        if before or after:
            found.add(before + value + after)
    return found


def _continuation(text: str, edge: str) -> str:
    """The start of the text, as far as it goes on with a value that ends in `edge`."""
    is_part = str.isalnum if _UNSPACED.match(edge) else _is_in_a_word
    length = next((at for at, char in enumerate(text) if not (is_part(char) or char in _JOINERS)), len(text))
    return text[:length].rstrip(_JOINERS)


def _is_in_a_word(char: str) -> bool:
    return (char.isalnum() or unicodedata.category(char).startswith("M")) and not _UNSPACED.match(char)
