"""A kept reply as lines for a person to read."""

import re
from collections.abc import Sequence

from captcha_pipeline.sites.html.document import Document
from captcha_pipeline.sites.judging.page_text import PageText

_MOST_LINES, _LONGEST_LINE = 200, 2000
# A skeleton's markup is regular: every element is closed, and no text or attribute holds a < or a >.
_OPTION_OR_BUTTON = re.compile(r"<(option|button)\b[^>]*>.*?</\1>")
_BETWEEN_CELLS = re.compile(r"</(?:t[hd]|dt)> ?<(?:t[hd]|dd)\b[^>]*>")


def confirmation_text(reply: str, blanks: Sequence[str]) -> list[str]:
    """Of skeletons: the lines that the form's own pages lacked. A row of a table is one line, with its caption."""
    old = {line for blank in blanks for line in _lines(blank)}
    return shortened([line for line in _lines(reply) if line not in old])


def shortened(lines: list[str]) -> list[str]:
    kept = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [...]" for line in lines[:_MOST_LINES]]
    return kept + ["[...]"] * (len(lines) > _MOST_LINES)


def _lines(skeleton: str) -> list[str]:
    root = Document(_BETWEEN_CELLS.sub(" | ", _OPTION_OR_BUTTON.sub("", skeleton))).root
    return [text for line in PageText(root).lines() if (text := line.text.strip("| "))]
