"""The words that a person reads in a small part of a page, such as a label or a table's cell."""

from captcha_pipeline.sites.html.document import Node

MAX_LENGTH = 1000
_MAX_NODES = 400  # so that labels inside one another do not cost quadratic time
_UNREAD = frozenset({"script", "style", "noscript", "iframe", "noembed", "noframes", "select", "textarea", "datalist"})
_ON_A_LINE_OF_THEIR_OWN = frozenset(
    {"br", "hr", "p", "div", "li", "dt", "dd", "td", "th", "legend", "button", "h1", "h2", "h3", "h4", "h5", "h6"}
)


def words_in(element: Node, *, before: Node | None = None) -> str:
    """Single-spaced, and only as far as the descendant `before`."""
    pieces: list[str] = []
    pending: list[Node | None] = [element.first_child]  # None ends a run of siblings
    for _ in range(_MAX_NODES):
        if not pending:
            break
        node = pending.pop()
        if node is None:
            continue
        if before is not None and node.mem_id == before.mem_id:
            break
        previous = node.prev
        if node.tag in _ON_A_LINE_OF_THEIR_OWN or (previous is not None and previous.tag in _ON_A_LINE_OF_THEIR_OWN):
            pieces.append(" ")
        pieces.append((node.text_content or "")[: 10 * MAX_LENGTH])
        pending += (node.next, None if node.tag in _UNREAD else node.first_child)
    return " ".join("".join(pieces).split())[:MAX_LENGTH]
