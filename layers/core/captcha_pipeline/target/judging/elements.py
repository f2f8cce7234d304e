"""The elements of an outline that a CSS selector matches. Only those that could match are put in a tree."""

import re
from collections.abc import Iterable

from captcha_pipeline.target.html.markup import Tag
from captcha_pipeline.target.judging.outline import Outline

_ATTRIBUTE_TEST = re.compile(r"""\[\s*([\w-]*)(?:"[^"]*"|'[^']*'|[^\]"'])*\]""")
_ARGUMENTS = re.compile(r"\([^()]*\)")
_CLUES = (re.compile(r"[.#]([\w-]+)"), re.compile(r"\[([\w-]+)"), re.compile(r"^([\w-]+)"))


def clues(selector: str) -> list[str]:
    """Each element that matches has one of these in its start tag. The empty text, which any has, if none is sure."""
    plain = _ATTRIBUTE_TEST.sub(r"[\1]", selector.lower())
    while _ARGUMENTS.search(plain):
        plain = _ARGUMENTS.sub("", plain)
    if set(plain) & set("\\|/()\"'"):
        return [""]
    subjects = [re.split(r"[\s>+~]", part.strip())[-1] for part in plain.split(",")]
    found = [next((match[1] for clue in _CLUES if (match := clue.search(subject))), "") for subject in subjects]
    return ["" if clue in ("tbody", "tr") else clue for clue in found]  # these two need no tag


def matching(outline: Outline, html: str, selector: str) -> list[int]:
    """Raises Permanent if that needs a tree of too many elements."""
    from captcha_pipeline.target.html import selecting  # late: the import is slow

    if set(_ATTRIBUTE_TEST.sub("", selector)) & set("+~:"):  # it may ask about siblings, children or text
        return selecting.numbers_in_page(html, selector)
    candidates: set[int] = set()
    for clue in clues(selector):
        tags = enumerate(zip(outline.names, outline.sources, strict=True))
        candidates.update(element for element, (name, source) in tags if name == clue or clue in source.lower())
    return selecting.numbers_among(_with_ancestors(outline, candidates), selector)


def _with_ancestors(outline: Outline, elements: set[int]) -> Iterable[tuple[Tag, int]]:
    needed = {-1}
    for element in elements:
        while element not in needed:
            needed.add(element)
            element = outline.parents[element]
    for element in sorted(needed)[1:]:
        yield Tag(outline.names[element], outline.sources[element], element), outline.parents[element]


def innermost(outline: Outline, elements: list[int]) -> list[int]:
    """Those that hold no other, so that no text is read twice."""
    holders = {-1}
    for element in elements:
        while (element := outline.parents[element]) not in holders:
            holders.add(element)
    return [element for element in elements if element not in holders]
