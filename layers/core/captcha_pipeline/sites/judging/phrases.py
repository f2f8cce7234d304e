"""Where a line has a phrase in its own right, and not inside its opposite or inside a longer value."""

import re
import unicodedata
from collections.abc import Iterator

# Thai, Lao, Tibetan, Myanmar, Khmer, the kana and the Chinese characters are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]")
_NEGATION = re.compile(
    r"(?:(?:\b(?:no|not|cannot|never|nicht|keine?|non|pas|n\u00e3o|niet|nie|inte|ikke|\u043d\u0435)|n['\u2019]t) "
    r"(?:(?:yet|be|been|\u00e9t\u00e9) ){0,2}|[\u4e0d\u672a\u975e\u6ca1]|\u0e44\u0e21\u0e48)$",
    re.IGNORECASE,
)
_LOOK_BACK = 24  # characters
_JOINERS = "-_/."
_LONGEST_TOKEN = 100


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def places(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


def starts_a_word(text: str, start: int) -> bool:
    return not (start and _is_in_a_word(text[start]) and _is_in_a_word(text[start - 1]))


def stands_alone(line: str, start: int) -> bool:
    """False for "approved" in "unapproved", "non-approved" and "not approved"."""
    before = line[max(0, start - _LOOK_BACK) : start]
    is_compound = before.endswith(("-", "_")) and before[-2:-1].isalpha() and line[start].isalpha()
    return starts_a_word(line, start) and not is_compound and not _NEGATION.search(before)


def longer_values(value: str, line: str) -> set[str]:
    """Those that hold the value, in lower case: R-10, XR-1 and R-1-B for R-1."""
    value, line = single_spaced(value).casefold(), line.casefold()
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
