"""Which elements a page hides, as far as its markup tells. Style sheets are not read."""

import re

from captcha_pipeline.sites.html.document import Node, ancestors, select

CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_DECLARATION = re.compile(r"(?<![\w-])(display|visibility|overflow|(?:max-)?(?:height|width))\s*:\s*([\w.-]+)\s*(!?)")
_MAY_HIDE = "[hidden], dialog:not([open]), [style*=none i], [style*=hidden i], [style*=collapse i]"
_MAY_HIDE_BY_CLASS = "[class*=hid], [class*=none], .invisible"
# The usual names in CSS frameworks. They are weaker evidence: "hidden md:block" shows on a wide screen.
_HIDING_CLASSES = frozenset(
    """hidden hide invisible d-none is-hidden display-none govuk-!-display-none fr-hidden js-hidden ng-hide tw-hidden
    u-hidden u-hide ui-helper-hidden uk-hidden w3-hide elementor-hidden frm_hidden gform_hidden wpcf7cf-hidden
    wpforms-hidden""".split()  # noqa: SIM905
)


def hiding_elements(root: Node, *, by_class: bool = False) -> dict[int, Node]:
    """By `mem_id`, those that hide themselves and so all that they hold."""
    found = [node for node in select(root, _MAY_HIDE) if _hides_itself(node)]
    if by_class:
        found += (node for node in root.css(_MAY_HIDE_BY_CLASS) if not _HIDING_CLASSES.isdisjoint(classes_of(node)))
    return {node.mem_id: node for node in found}


def classes_of(node: Node) -> list[str]:
    return (node.attributes.get("class") or "").split()


def declared_style(declarations: str) -> dict[str, str]:
    """Of the properties that can hide an element, the value of each that wins: the last, or one that is !important."""
    found = _DECLARATION.findall(CSS_COMMENT.sub("", declarations.lower()))
    return {name: value for name, value, _ in sorted(found, key=lambda declaration: declaration[2])}


def is_hidden(node: Node, hiding: dict[int, Node]) -> bool:
    """`hiding` is what `hiding_elements` found in the node's page."""
    return bool(hiding) and (node.mem_id in hiding or any(parent.mem_id in hiding for parent in ancestors(node)))


def _hides_itself(node: Node) -> bool:
    attributes = node.attributes
    style = declared_style(attributes.get("style") or "")
    is_closed = "hidden" in attributes or (node.tag == "dialog" and "open" not in attributes)
    sizes = (style.get(f"max-{side}", style.get(side)) for side in ("height", "width"))
    is_flat = style.get("overflow") == "hidden" and any(size in ("0", "0px") for size in sizes)
    is_invisible = style.get("visibility") in ("hidden", "collapse")
    return style.get("display", "none" if is_closed else "") == "none" or is_invisible or is_flat
