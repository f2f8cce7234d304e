"""A page's tree, as a browser with scripts on would build it. Lexbor parses it and matches the selectors."""

from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborNode

from captcha_pipeline.sites.html import charsets
from captcha_pipeline.sites.html.parsing import parse

# Two nodes are equal if their markup is, so tell them apart by `mem_id`.
Node = LexborNode


class Document:
    """It is parsed when it is first asked about, and only once."""

    def __init__(self, html: str, charset: str = "utf-8") -> None:
        self.html, self.charset = html, charset

    @classmethod
    def decode(cls, body: bytes, content_type: str) -> "Document":
        return cls(*charsets.decode(body, content_type))

    @cached_property
    def root(self) -> Node:
        """Raises Permanent for a page past the parser's limits. Several readers share the tree: change nothing."""
        root = parse(self.html).root
        assert root is not None
        return root

    def select(self, selector: str) -> list[Node]:
        """Raises as `root` does."""
        return select(self.root, selector)


def select(node: Node, selector: str) -> list[Node]:
    """The matches among the node and its descendants, in the page's order. A template's content has none."""
    # Lexbor gives an element once for each selector of a list that it matches.
    return list({match.mem_id: match for match in node.css(selector)}.values())


def attributes_of(node: Node) -> dict[str, str]:
    return {name: value or "" for name, value in node.attributes.items()}


def ancestors(node: Node) -> Iterator[Node]:
    """The parent first."""
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent
