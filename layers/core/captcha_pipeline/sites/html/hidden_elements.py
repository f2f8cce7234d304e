"""Which elements of a page a person would not see. Style sheets in other files are not read."""

import re

from captcha_pipeline.sites.html.document import Node, select
from captcha_pipeline.sites.html.visibility import classes_of, declared_style, hiding_elements

_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:d-)?(?:sm|md|lg|x+l|2xl)[:-](?:block|flex|grid|inline|table)")
_SHOWN_INLINE = re.compile(r"display\s*:\s*(?!none)\w", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_NAME = re.compile(r"[.#][A-Za-z_][\w-]*", re.ASCII)
_ONE_ELEMENT = re.compile(rf"(?:[a-z][a-z0-9]*)?(?:{_NAME.pattern})+", re.ASCII)
_MAX_NAMES = 200
_SHOWN_ON_DEMAND = "[popover], datalist, option:not([selected]):not(:only-child), svg :is(title, desc, symbol, defs)"
_MAY_BE_UNSEEN = "[style*=opacity i], [style*=left i], [style*=top i], [style*=indent i]"
_UNSEEN_STYLE = re.compile(
    r"(?<![\w-])(?:opacity\s*:\s*0(?:\.0*)?%?\s*(?:[;!]|$)|(?:left|top|text-indent)\s*:\s*-(?:999|\d{4}))",
    re.IGNORECASE,
)


def hidden_elements(root: Node) -> dict[int, Node]:
    """By `mem_id`, those that hide themselves and all that they hold.

    A whole page is hidden only until a script has run, against flicker or framing, so that does not count.
    """
    plainly = hiding_elements(root)
    by_name = [*hiding_elements(root, by_class=True).values(), *_hidden_by_style_rules(root)]
    found = plainly | {node.mem_id: node for node in by_name if not _overrides_its_class(node)}
    return {key: node for key, node in found.items() if node.tag not in ("html", "body")}


def unread_elements(root: Node) -> dict[int, Node]:
    """The hidden ones, and others whose words nobody reads. A control in one of those may still be in use."""
    unseen = (node for node in root.css(_MAY_BE_UNSEEN) if _UNSEEN_STYLE.search(node.attributes["style"] or ""))
    others = (node for node in (*root.css(_SHOWN_ON_DEMAND), *unseen) if node.tag not in ("html", "body"))
    return hidden_elements(root) | {node.mem_id: node for node in others}


def _overrides_its_class(node: Node) -> bool:
    attributes = node.attributes
    classes, style = attributes.get("class") or "", attributes.get("style") or ""
    return bool(_SHOWN_ON_WIDE_SCREENS.search(classes) or _SHOWN_INLINE.search(style))


def _hidden_by_style_rules(root: Node) -> list[Node]:
    """By a rule for one element, such as `div#done { display: none }`, where no other rule may show it again."""
    hiding: set[str] = set()
    showing: set[str] = set()
    for sheet in select(root, "style:not([media]), style[media=all], style[media=screen]"):
        for selectors, hides, is_conditional in _display_rules(sheet.text()):
            if not hides:
                showing.update(_NAME.findall(selectors))
            elif not is_conditional:
                hiding.update(filter(_ONE_ELEMENT.fullmatch, map(str.strip, selectors.split(","))))
    names = sorted(hiding - showing)[:_MAX_NAMES]
    return [node for node in select(root, ", ".join(names)) if showing.isdisjoint(_names_of(node))] if names else []


def _display_rules(css: str) -> list[tuple[str, bool, bool]]:
    """Of each rule that shows or hides: its selectors, whether it hides, and whether it is in a block like @media."""
    rules = []
    depth = 0
    for block in _COMMENT.sub("", css).split("}") if "none" in css or "visibility" in css else ():
        depth += block.count("{")
        head, brace, declarations = block.rpartition("{")
        style = declared_style(declarations) if "display" in declarations or "visibility" in declarations else {}
        if brace and ("display" in style or "visibility" in style):
            hides = style.get("display") == "none" or style.get("visibility") == "hidden"
            rules.append((head.rpartition("{")[2].rpartition(";")[2], hides, depth > 1))
        depth = max(0, depth - 1)
    return rules


def _names_of(node: Node) -> list[str]:
    return [f"#{node.id}", *(f".{name}" for name in classes_of(node))]
