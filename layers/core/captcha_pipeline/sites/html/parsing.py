"""Lexbor's parser, behind limits. It takes quadratic time over deep nesting, and memory for every element."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason

MAX_DEPTH = 5000  # Chromium stops nesting at 512
MAX_PARTS = 250_000  # elements and attributes, so that a page and its reply fit a worker of 512 MB
MAX_ATTRIBUTES = 5000  # of one tag
_MAX_STEPS = 50_000 * MAX_DEPTH  # tags times their depth: about a second
_SURELY_SHORT = 100_000  # characters
# Each paragraph gets a copy of every formatting element that was left open, unless three like it are there already.
_FORMATTING = r"(?=[bcefinstuBCEFINSTU])(?i:[bisu]|big|code|em|font|nobr|small|strike|strong|tt)"
_FORMATTING_STARTS, _FORMATTING_ENDS = re.compile(rf"<{_FORMATTING}\s[^<>]*+"), re.compile(f"</{_FORMATTING}>")
_MAX_OPEN_FORMATTING = 100
_ATTRIBUTE = r"""\s++[\w:-]++(?:=(?:"[^"]*+"|'[^']*+'|[^\s<>]*+))?+"""
_CROWDED_TAG = re.compile(rf"<[\w-]++(?:{_ATTRIBUTE}){{{MAX_ATTRIBUTES + 1}}}")
_PIECE = re.compile(r"(?:<?[^<]++|<){1,1000}+")
_MARK = "end-of-this-piece"
_CLOSED_AFTER_MARK = re.compile(rf"{_MARK}[^<]*+((?:</[^>]++>)*+)")


def parse(html: str) -> LexborHTMLParser:
    """Raises Permanent."""
    if len(html) > _SURELY_SHORT and _CROWDED_TAG.search(html):
        raise _past_a_limit(f"has a tag with more than {MAX_ATTRIBUTES:,} attributes")
    if html.count("<") > MAX_DEPTH or len(html) > 2 * MAX_PARTS or _leaves_much_formatting_open(html):
        _try_in_pieces(html)
    return _parse(html)


def _parse(html: str) -> LexborHTMLParser:
    # Whoever passes a widget has scripts on, so what noscript holds is text.
    return LexborHTMLParser(html, scripting=True, options=LexborDocumentOptions.WO_EVENTS)


def _leaves_much_formatting_open(html: str) -> bool:
    excess = len(set(_FORMATTING_STARTS.findall(html))) - _MAX_OPEN_FORMATTING
    return excess > 0 and excess > len(_FORMATTING_ENDS.findall(html))


def _try_in_pieces(html: str) -> None:
    """A parse cannot be interrupted. So each piece is parsed alone, inside the elements that are still open."""
    still_open: list[str] = []
    steps = parts = 0
    for piece in _PIECE.finditer(html):
        opening = "".join(f"<{name}>" for name in still_open)
        written = _parse(f"{opening}{piece[0]}<!--{_MARK}-->").html or ""
        parts += written.count("<") - written.count("</") - len(still_open) + written.count('="')
        if closed := _CLOSED_AFTER_MARK.search(written):
            still_open = re.findall("</([^>]+)>", closed[1])[::-1]
        depth = len(still_open)
        steps += depth * (depth + piece[0].count("<"))
        if depth > MAX_DEPTH or steps > _MAX_STEPS:
            raise _past_a_limit(f"is nested too deeply: the limit is {MAX_DEPTH:,} levels, and fewer on a long page")
        if parts > MAX_PARTS:
            raise _past_a_limit(f"has more than {MAX_PARTS:,} elements and attributes")


def _past_a_limit(problem: str) -> Permanent:
    return Permanent(Reason.BAD_FORM, f"the page {problem}. Use a simpler page, or ask the site's owner for one.")
