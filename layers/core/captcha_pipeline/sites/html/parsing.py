"""Lexbor's parser, behind a limit on nesting: it searches the open elements at each tag, so depth costs time."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason

MAX_DEPTH = 5000  # Chromium stops nesting at 512
_MAX_STEPS = 50_000 * MAX_DEPTH  # tags times their depth: about a second
_PIECE = re.compile(r"(?:<?[^<]++|<){1,1000}+")
# Each paragraph gets a copy of every formatting element that was left open, unless three like it are there already.
_FORMATTING = re.compile(r"(?i)<(/?)((?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s>])[^<>]*+)")
_MAX_COPIES = 100  # elements made for each tag
_MARK = "end-of-this-piece"
_CLOSED_AFTER_MARK = re.compile(rf"{_MARK}[^<]*+((?:</[^>]++>)*+)")


def parse(html: str) -> LexborHTMLParser:
    """Raises Permanent."""
    if html.count("<") > MAX_DEPTH or _formatting_left_open(html) > _MAX_COPIES:
        _refuse_deep_nesting(html)
    return _parse(html)


def _parse(html: str) -> LexborHTMLParser:
    # Whoever passes a widget has scripts on, so what noscript holds is text.
    return LexborHTMLParser(html, scripting=True, options=LexborDocumentOptions.WO_EVENTS)


def _formatting_left_open(html: str) -> int:
    tags = _FORMATTING.findall(html)
    return len({tag for is_end, tag in tags if not is_end}) - sum(bool(is_end) for is_end, _ in tags)


def _refuse_deep_nesting(html: str) -> None:
    """A parse cannot be interrupted. So the page is tried in pieces, each inside the elements that are still open."""
    still_open: list[str] = []
    steps = 0
    for piece in _PIECE.finditer(html):
        opening = "".join(f"<{name}>" for name in still_open)
        written = _parse(f"{opening}{piece[0]}<!--{_MARK}-->").html or ""
        if closed := _CLOSED_AFTER_MARK.search(written):
            still_open = re.findall("</([^>]+)>", closed[1])[::-1]
        depth, tags = len(still_open), opening.count("<") + piece[0].count("<")
        steps += depth * tags
        if depth > MAX_DEPTH or steps > _MAX_STEPS or written.count("</") > _MAX_COPIES * (tags + 1):
            raise Permanent(
                Reason.BAD_FORM,
                f"the page's elements are nested too deeply to read (the limit is {MAX_DEPTH:,} levels, and fewer on "
                "a very long page). Ask the site's owner to close its tags.",
            )
