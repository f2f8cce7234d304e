"""Which elements a page's own <style> hides."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from captcha_pipeline.sites.html.document import Node, select
from captcha_pipeline.sites.html.visibility import CSS_COMMENT, classes_of, declared_style

_HIDING_VALUES = {"display": ("none",), "visibility": ("hidden", "collapse")}
_IDENTIFIER = r"[A-Za-z_][\w-]*+"
_NAME = re.compile(rf"[.#]{_IDENTIFIER}", re.ASCII)
_ATTRIBUTE = re.compile(rf"""\[{_IDENTIFIER}(?:[$*^]?=(?:{_IDENTIFIER}|"[\w.-]*"|'[\w.-]*'))?\]""", re.ASCII)
_COMPOUND = rf"(?=[\w.#\[])(?:{_IDENTIFIER})?(?:{_NAME.pattern}|{_ATTRIBUTE.pattern})*+"
# What does not depend on the reader, as :hover does. A longer chain is slow to match, and a bare tag is no note.
_STATIC = re.compile(rf"(?:{_COMPOUND}(?: ?> ?| ))?(?=[\w-]*+[.#\[]){_COMPOUND}", re.ASCII)
_MAX_RULES = 200
_MAX_CLIMBERS = 200  # elements whose ancestors are searched


class _Rule(NamedTuple):
    selector: str
    key: str  # display or visibility
    hides: bool
    is_certain: bool  # not in a block like @media, and static
    weight: tuple[int, ...]  # of two rules for one element, the heavier wins

    @property
    def subject(self) -> str:
        """The part that the styled element itself must match."""
        return re.split(r"[\s>+~]", self.selector)[-1]

    @property
    def subject_names(self) -> set[str]:
        return set(_NAME.findall(self.subject))


def hidden_by_style_rules(root: Node) -> list[Node]:
    """Not one that another rule may show, on a wide screen or once it is clicked."""
    sheets = select(root, "style:not([media]), style[media=all], style[media=screen]")
    rules = [rule for number, sheet in enumerate(sheets) for rule in _rules(sheet.text(), number)]
    return [node for key in _HIDING_VALUES for node in _hidden_by([one for one in rules if one.key == key], root)]


def _hidden_by(rules: list[_Rule], root: Node) -> list[Node]:
    hiding = _affordable([rule for rule in rules if rule.hides and rule.is_certain], root)
    nodes = select(root, ", ".join(rule.selector for rule in hiding)) if hiding else []
    may_be_shown = {name for rule in rules if not (rule.hides or rule.is_certain) for name in rule.subject_names}
    hidden = {node.mem_id: node for node in nodes if may_be_shown.isdisjoint(_names_of(node))}
    names = {name for node in hidden.values() for name in _names_of(node)}
    showing = [rule for rule in rules if rule.is_certain and not rule.hides and rule.subject_names <= names]
    if not (hidden and showing):
        return list(hidden.values())
    hides: dict[int, bool] = {}
    rivals = [*(rule for rule in hiding if rule.subject_names <= names), *_affordable(showing, root)]
    for rule in sorted(rivals, key=lambda rule: rule.weight):
        hides |= {node.mem_id: rule.hides for node in root.css(rule.selector)}
    return [node for key, node in hidden.items() if hides.get(key, True)]


def _affordable(rules: list[_Rule], root: Node) -> list[_Rule]:
    """A chain costs a climb from each element that its subject matches, on a page of any depth."""
    rules = sorted(rules, key=lambda rule: rule.subject != rule.selector)[:_MAX_RULES]
    subjects = {rule.subject for rule in rules if rule.subject != rule.selector}
    if subjects and len(root.css(", ".join(subjects))) > _MAX_CLIMBERS:
        return [rule for rule in rules if rule.subject == rule.selector]
    return rules


def _rules(css: str, sheet_number: int) -> Iterator[_Rule]:
    if not any(key in css for key in _HIDING_VALUES):
        return
    depth = 0
    for place, block in enumerate(re.sub("<!--|-->", "", CSS_COMMENT.sub("", css)).split("}")):
        depth += block.count("{")
        head, brace, declarations = block.rpartition("{")
        style = declared_style(declarations) if brace and any(key in declarations for key in _HIDING_VALUES) else {}
        for key in style.keys() & _HIDING_VALUES.keys():
            is_important = re.search(rf"{key}\s*:\s*[\w-]+\s*!", declarations) is not None
            for selector in _selectors(head):
                is_lasting = depth == 1 and "-cloak" not in selector  # that may hide a whole page until a script runs
                is_certain = is_lasting and _STATIC.fullmatch(selector) is not None
                weight = (is_important, *_specificity(selector), sheet_number, place)
                yield _Rule(selector, key, style[key] in _HIDING_VALUES[key], is_certain, weight)
        depth = max(0, depth - 1)


def _selectors(head: str) -> list[str]:
    """Without what is in brackets, since the commas in :not(.a, .b) part no selectors."""
    selectors = re.sub(r"\([^()]*\)", "()", head.rpartition("{")[2].rpartition(";")[2])
    return [" ".join(selector.split()) for selector in selectors.split(",")]


def _specificity(selector: str) -> tuple[int, int, int]:
    rest, attributes = _ATTRIBUTE.subn("", selector)
    return rest.count("#"), rest.count(".") + attributes, len(re.findall(r"(?:^|[\s>])\w", rest))


def _names_of(node: Node) -> list[str]:
    return [f"#{node.id}", *(f".{name}" for name in classes_of(node))]
