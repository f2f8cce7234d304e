"""Splits HTML into tags and text, as the standard's tokenizer does, in one pass that never backtracks.

No parser at hand will do. libxml2 takes cubic time over stray end tags and hides where a form really ends;
html.parser reads the same page differently from one Python release to the next.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from html import unescape
from html.entities import html5

SPACE = " \t\n\f\r"
# What these hold is not markup. That includes noscript, since whoever passes a widget has scripts on.
UNSHOWN = frozenset({"script", "style", "iframe", "noembed", "noframes", "noscript"})
_TEXT_ENDS = {
    name: re.compile(rf"</{name}[ \t\n\f/>]", re.IGNORECASE | re.ASCII)
    for name in (*UNSHOWN, "textarea", "title", "xmp")
}
_SCRIPT_SIGNS = re.compile(r"<!(?=--)|-->|</?script[ \t\n\f/>]", re.IGNORECASE | re.ASCII)

# Whatever opens here also matches, if need be to the end of the page, so no stretch is read twice.
_MARKUP = re.compile(
    r"""<(?:
        (/?) ([a-zA-Z][^ \t\n\f/>]*+)
        ((?: [ \t\n\f/]++
           | [^>][^ \t\n\f/>=]*+ (?: [ \t\n\f]*+ = [ \t\n\f]*+ (?: "[^"]*+"? | '[^']*+'? | [^ \t\n\f>]*+ ) )?
        )*+) (>?)
      | !-- (?: -?> | .*? (?: --!?> | \Z ) )
      | [!?/] [^>]*+ >?
    )""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(
    r"""([^ \t\n\f/][^ \t\n\f/=]*+) (?: [ \t\n\f]*+ = [ \t\n\f]*+ (?: "([^"]*+)" | '([^']*+)' | ([^ \t\n\f]*+) ) )?""",
    re.VERBOSE,
)
_REFERENCE = re.compile(r"&(?:#0*([0-9]+);?|#[xX]0*([0-9a-fA-F]+);?|([a-zA-Z0-9]++;?)(=?))")


@dataclass(slots=True, repr=False)
class Tag:
    name: str
    source: str = ""  # of its attributes, which most tags are never asked for
    position: int = -1  # in the page; it tells the tag from every other
    is_end: bool = False
    content: str | None = None  # of a script, a textarea or the like, with its references still in it

    def attributes(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for match in _ATTRIBUTE.finditer(self.source):
            value = match[2] or match[3] or match[4] or ""
            found.setdefault(match[1].lower(), resolve_references(value, in_attribute=True))
        return found


def tokens(html: str) -> Iterator[Tag | str]:
    """Tags, and the text between them with its references still in it. Comments are dropped."""
    html = html.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    position = 0
    while match := _MARKUP.search(html, position):
        start = match.start()
        if start > position:
            yield html[position:start]
        position = match.end()
        slash, name, source, is_whole = match.groups()
        if not is_whole:
            continue
        tag = Tag(name.lower(), source, start, bool(slash))
        if not slash and tag.name in _TEXT_ENDS and not _is_empty_svg_part(tag):
            end = _script_end(html, position) if tag.name == "script" else _TEXT_ENDS[tag.name].search(html, position)
            tag.content = html[position : end.start() if end else None]
            position += len(tag.content)
        yield tag
    if position < len(html):
        yield html[position:]


def _script_end(html: str, position: int) -> re.Match[str] | None:
    """Between <!-- and -->, a script may write out another script, end tag and all."""
    in_comment = in_inner_script = False
    for sign in _SCRIPT_SIGNS.finditer(html, position):
        if sign[0] == "<!":
            in_comment = True
        elif sign[0] == "-->":
            in_comment = in_inner_script = False
        elif not sign[0].startswith("</"):
            in_inner_script = in_comment
        elif in_inner_script:
            in_inner_script = False
        else:
            return sign
    return None


def _is_empty_svg_part(tag: Tag) -> bool:
    return tag.name in ("title", "style") and tag.source.endswith("/")


def resolve_references(text: str, *, in_attribute: bool = False) -> str:
    return _REFERENCE.sub(partial(_character, in_attribute), text) if "&" in text else text


def _character(in_attribute: bool, reference: re.Match[str]) -> str:
    decimal, hexadecimal, name, equals = reference.groups()
    if not name:
        number = int(decimal[:8]) if decimal else int(hexadecimal[:8], 16)  # eight digits are past Unicode already
        return unescape(f"&#{number};") or chr(number)
    if in_attribute and (name not in html5 or (equals and not name.endswith(";"))):
        return reference[0]  # as in href="?a=1&copy=2"
    return unescape(reference[0])
