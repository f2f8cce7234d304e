"""The elements of an outline that a CSS selector matches. Only those that could match are put in a tree."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from captcha_pipeline.sites.html.markup import Tag
from captcha_pipeline.sites.judging.outline import Outline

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


def has_clue(lower_text: str, clue: str) -> bool:
    """As a whole name: ref is not in href."""
    return clue in lower_text and (not clue or _as_a_name(clue).search(lower_text) is not None)


@cache
def _as_a_name(clue: str) -> re.Pattern[str]:
    return re.compile(rf"{clue}(?![\w-])(?<![\w-]{clue})")


def matching(outline: Outline, html: str, selector: str) -> list[int]:
    """Raises Permanent if that needs a tree of too many elements."""
    from captcha_pipeline.sites.html import selectors  # late: the import is slow

    plain = _ATTRIBUTE_TEST.sub("", selector).replace(":not(", "(")
    if set(plain) & set("+~:"):  # it may ask about siblings, children or text
        return selectors.numbers_in_page(html, selector)
    candidates: set[int] = set()
    for clue in clues(selector):
        with_clue = {source for source in set(outline.sources) if has_clue(source.lower(), clue)}
        tags = enumerate(zip(outline.names, outline.sources, strict=True))
        candidates.update(element for element, (name, source) in tags if name == clue or source in with_clue)
    twins = _first_twins(outline, candidates)
    found = set(selectors.numbers_among(_as_a_tree(outline, twins), selector))
    return [element for element in twins if twins[element] in found]


def _first_twins(outline: Outline, elements: set[int]) -> dict[int, int]:
    """For these elements and their ancestors, the first element with the same start tag and the same ancestors' tags.

    A selector treats twins alike, so a list of a thousand rows needs one of them in the tree.
    """
    needed = {-1}
    for element in elements:
        while element not in needed:
            needed.add(element)
            element = outline.parents[element]
    twins: dict[int, int] = {}
    firsts: dict[tuple[int, str, str], int] = {}
    for element in sorted(needed)[1:]:
        key = twins.get(outline.parents[element], -1), outline.names[element], outline.sources[element]
        twins[element] = firsts.setdefault(key, element)
    return twins


def _as_a_tree(outline: Outline, twins: dict[int, int]) -> Iterator[tuple[Tag, int]]:
    """Each first twin and its parent, depth first."""
    children = defaultdict(list)
    for element in set(twins.values()):
        children[twins.get(outline.parents[element], -1)].append(element)
    pending = [(child, -1) for child in children[-1]]
    while pending:
        element, parent = pending.pop()
        yield Tag(outline.names[element], outline.sources[element], element), parent
        pending += ((child, element) for child in children[element])


def innermost(outline: Outline, elements: list[int]) -> list[int]:
    """Those that hold no other, so that no text is read twice."""
    holders = {-1}
    for element in elements:
        while (element := outline.parents[element]) not in holders:
            holders.add(element)
    return [element for element in elements if element not in holders]
