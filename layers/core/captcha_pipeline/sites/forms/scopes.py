"""What an element takes from those around it: its form, and whether it is disabled or hidden."""

from typing import NamedTuple

from captcha_pipeline.sites.html.document import Document, Node
from captcha_pipeline.sites.html.visibility import hiding_elements

# How form software marks a branch that its script or its styles will show.
_FOLDED = "[inert], [aria-hidden=true], [x-cloak], [class*='--hidden'], .collapse:not(.show, .in)"
_MARGINS = ("aside", "footer", "header", "nav")
_HTML_AGAIN = ("foreignObject", "desc", "title", "mi", "mo", "mn", "ms", "mtext", "annotation-xml")


class Scope(NamedTuple):
    form: int | None = None  # the `mem_id` of the nearest one
    disabled: bool = False
    hidden: bool = False  # within its form. A form that is hidden as a whole is one that a click opens.
    direction: str = "ltr"
    in_margin: bool = False
    is_foreign: bool = False  # inside svg or math, a tag named input is no control


class Scopes:
    """Each ancestor is read once, however many controls it holds."""

    def __init__(self, document: Document) -> None:
        self._known: dict[int, Scope] = {}
        self._hiding = hiding_elements(document.root, by_class=True).keys() | _ids(document, _FOLDED)
        self._disabling = _ids(document, "fieldset[disabled]")
        self._spared = _ids(document, "fieldset[disabled] > legend:first-of-type") if self._disabling else set()
        self._directions = {
            node.mem_id: (node.attributes["dir"] or "").lower() for node in document.select("[dir=ltr i], [dir=rtl i]")
        }

    def of(self, element: Node) -> Scope:
        unread: list[Node] = []
        node: Node | None = element
        while node is not None and node.mem_id not in self._known:
            unread.append(node)
            node = node.parent
        scope = Scope() if node is None else self._known[node.mem_id]
        for node in reversed(unread):
            scope = self._known[node.mem_id] = self._inside(node, scope)
        return scope

    def _inside(self, node: Node, scope: Scope) -> Scope:
        key, tag = node.mem_id, node.tag
        if key in self._hiding:
            scope = scope._replace(hidden=True)
        if key in self._directions:
            scope = scope._replace(direction=self._directions[key])
        if scope.is_foreign or tag in ("svg", "math"):
            return scope._replace(is_foreign=tag not in _HTML_AGAIN)
        if tag == "form":
            return scope._replace(form=key, hidden=False)
        if tag in _MARGINS:
            return scope._replace(in_margin=True)
        if key in self._disabling:
            return scope._replace(disabled=True)
        if key in self._spared and node.parent and node.parent.parent:  # a fieldset does not disable its own legend
            return scope._replace(disabled=self._known[node.parent.parent.mem_id].disabled)
        return scope


def _ids(document: Document, selector: str) -> set[int]:
    return {node.mem_id for node in document.root.css(selector)}
