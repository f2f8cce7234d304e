"""A page cut down to what rules read: its shown words, and the elements around them.

Scripts, links, hidden words and the values of controls are left out, since that is where tokens and sessions are.
"""

from collections.abc import Callable, Collection
from html import escape

from captcha_pipeline.sites.html.document import Node
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.judging.page_text import UNSHOWN

MAX_LENGTH = 200_000  # characters; the rest of a longer page is dropped
# These stay as empty elements, so that a selector which counts siblings finds the same one.
_EMPTIED = frozenset({*UNSHOWN, "noscript", "svg", "select", "datalist", "object"})
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
_KEPT_ATTRIBUTES = frozenset(
    {"id", "class", "role", "name", "type", "method", "formmethod", "for", "open", "itemprop"}
    | {"aria-invalid", "aria-live", "data-sitekey", "data-test", "data-testid", "data-qa", "data-cy"}
)


def skeleton(
    content: PageContent, hide: Callable[[str], str], steps: Collection[tuple[str, str]], *, with_options: bool
) -> str:
    """`steps` are the names and values of the controls that say which step a form is, and so may keep their value."""
    emptied = _EMPTIED - {"select"} if with_options else _EMPTIED
    pieces, length = ["<!doctype html>"], 0
    open_elements: list[tuple[Node, bool]] = []  # each with whether what is around it is hidden
    is_hidden = False
    node: Node | None = content.document.root
    while (node is not None or open_elements) and length < MAX_LENGTH:
        piece = ""
        if node is None:
            element, is_hidden = open_elements.pop()
            piece, node = "" if element.tag in _VOID else f"</{element.tag}>", element.next if open_elements else None
        elif node.tag == "-text":
            text = node.text_content or ""
            piece, node = " " if is_hidden or text.isspace() else escape(" ".join(f"|{text}|".split())[1:-1]), node.next
        elif not node.is_element_node:
            node = node.next
        else:
            hides = node.mem_id in content.text.hidden and node.tag != "option"  # a reply may repeat its words
            piece = f"<{node.tag}{_attributes(node, steps)}{' hidden' * hides}>"
            open_elements.append((node, is_hidden))
            is_hidden, node = is_hidden or hides, None if node.tag in emptied else node.first_child
        pieces.append(piece[: MAX_LENGTH - length])
        length += len(piece)
    return hide("".join(pieces))


def _attributes(element: Node, steps: Collection[tuple[str, str]]) -> str:
    given = element.attributes
    kept = {name: value or "" for name, value in given.items() if name in _KEPT_ATTRIBUTES or name.startswith("data-")}
    kept = {name: value if name in _KEPT_ATTRIBUTES else "" for name, value in kept.items()}
    if given.get("type") == "submit" or (given.get("name"), given.get("value")) in steps:
        kept["value"] = given.get("value") or ""
    return "".join(f' {name}="{escape(value)}"' for name, value in kept.items() if name.replace("-", "").isalnum())
