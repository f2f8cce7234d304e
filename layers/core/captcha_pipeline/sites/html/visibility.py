"""Which elements a page hides, as far as its markup tells. Style sheets are not read."""

import re

from captcha_pipeline.sites.html.document import Node, ancestors, select

_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))", re.IGNORECASE)
_MAY_HIDE = "[hidden], dialog:not([open]), [style*=none i], [style*=hidden i], [style*=collapse i]"
# The usual names in CSS frameworks. They are weaker evidence: "hidden md:block" shows on a wide screen.
_HIDING_CLASSES = ".hidden, .hide, .d-none, .is-hidden, .invisible"


def hiding_elements(root: Node, *, by_class: bool = False) -> dict[int, Node]:
    """By `mem_id`, those that hide themselves and so all that they hold."""
    found = [node for node in select(root, _MAY_HIDE) if _hides_itself(node)]
    return {node.mem_id: node for node in found + (select(root, _HIDING_CLASSES) if by_class else [])}


def is_hidden(node: Node, hiding: dict[int, Node]) -> bool:
    """`hiding` is what `hiding_elements` found in the node's page."""
    return bool(hiding) and (node.mem_id in hiding or any(parent.mem_id in hiding for parent in ancestors(node)))


def _hides_itself(node: Node) -> bool:
    attributes = node.attributes
    is_closed = node.tag == "dialog" and "open" not in attributes
    return is_closed or "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style") or ""))
