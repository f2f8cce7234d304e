"""Which elements of a page a person would not see. Style sheets in other files are not read."""

import re

from captcha_pipeline.sites.html.document import Node, select
from captcha_pipeline.sites.html.visibility import hiding_elements

_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:d-)?(?:sm|md|lg|x+l|2xl)[:-](?:block|flex|grid|inline|table)")
_SHOWN_INLINE = re.compile(r"display\s*:\s*(?!none)\w", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([\w-]+)", re.IGNORECASE)
_NAME = re.compile(r"[.#][A-Za-z_][\w-]*", re.ASCII)
_MAX_NAMES = 200


def hidden_elements(root: Node) -> dict[int, Node]:
    """By `mem_id`, those that hide themselves and all that they hold.

    A whole page is hidden only until a script has run, against flicker or framing, so that does not count.
    """
    plainly = hiding_elements(root)
    by_name = [*hiding_elements(root, by_class=True).values(), *_hidden_by_style_rules(root)]
    found = plainly | {node.mem_id: node for node in by_name if not _overrides_its_class(node)}
    return {key: node for key, node in found.items() if node.tag not in ("html", "body")}


def _overrides_its_class(node: Node) -> bool:
    attributes = node.attributes
    classes, style = attributes.get("class") or "", attributes.get("style") or ""
    return bool(_SHOWN_ON_WIDE_SCREENS.search(classes) or _SHOWN_INLINE.search(style))


def _hidden_by_style_rules(root: Node) -> list[Node]:
    """By a rule of one class or id, such as `#done { display: none }`, where no other rule may show it again."""
    hiding: set[str] = set()
    showing: set[str] = set()
    for sheet in select(root, "style:not([media]), style[media=all], style[media=screen]"):
        for selectors, display, is_conditional in _display_rules(sheet.text()):
            if display != "none":
                showing.update(_NAME.findall(selectors))
            elif not is_conditional:
                hiding.update(filter(_NAME.fullmatch, map(str.strip, selectors.split(","))))
    names = sorted(hiding - showing)[:_MAX_NAMES]
    return [node for node in select(root, ", ".join(names)) if showing.isdisjoint(_names_of(node))] if names else []


def _display_rules(css: str) -> list[tuple[str, str, bool]]:
    """Of each rule that sets `display`: its selectors, the value, and whether it stands in a block such as @media."""
    rules = []
    depth = 0
    for block in _COMMENT.sub("", css).split("}") if "none" in css else ():
        depth += block.count("{")
        head, brace, declarations = block.rpartition("{")
        if brace and "display" in declarations and (values := _DISPLAY.findall(declarations)):
            rules.append((head.rpartition("{")[2].rpartition(";")[2], values[-1].lower(), depth > 1))
        depth = max(0, depth - 1)
    return rules


def _names_of(node: Node) -> list[str]:
    return [f"#{node.id}", *(f".{name}" for name in (node.attributes.get("class") or "").split())]
