"""Which elements of a page a person would not see. Style sheets in other files are not read."""

import re

from captcha_pipeline.sites.html.document import Node
from captcha_pipeline.sites.html.style_rules import hidden_by_style_rules
from captcha_pipeline.sites.html.visibility import hiding_elements

_SHOWN_ON_WIDE_SCREENS = re.compile(r"\b(?:d-)?(?:sm|md|lg|x+l|2xl)[:-](?:block|flex|grid|inline|table)")
_SHOWN_INLINE = re.compile(r"display\s*:\s*(?!none)\w", re.IGNORECASE)
_SHOWN_ON_DEMAND = """[popover], datalist, option:not([selected]):not(:only-child), svg :is(title, desc, symbol, defs),
    [x-cloak][x-show], [v-cloak]:is([v-if], [v-show]), [ng-cloak]:is([ng-if], [ng-show])"""
_MAY_BE_UNSEEN = "[style*=opacity i], [style*=left i], [style*=top i], [style*=indent i]"
_UNSEEN_STYLE = re.compile(
    r"(?<![\w-])(?:opacity\s*:\s*0(?:\.0*)?%?\s*(?:[;!]|$)|(?:left|top|text-indent)\s*:\s*-(?:999|\d{4}))",
    re.IGNORECASE,
)
_NO_FONT_SIZE = re.compile(r"font-size\s*:\s*0(?![.\d])", re.IGNORECASE)


def hidden_elements(root: Node) -> dict[int, Node]:
    """By `mem_id`, those that hide themselves and all that they hold.

    A whole page is hidden only until a script has run, against flicker or framing, so that does not count.
    """
    plainly = hiding_elements(root)
    by_name = [*hiding_elements(root, by_class=True).values(), *hidden_by_style_rules(root)]
    found = plainly | {node.mem_id: node for node in by_name if not _overrides_its_class(node)}
    return {key: node for key, node in found.items() if node.tag not in ("html", "body")}


def unread_elements(root: Node) -> dict[int, Node]:
    """The hidden ones, and others whose words nobody reads. A control in one of those may still be in use."""
    unseen = (node for node in root.css(_MAY_BE_UNSEEN) if _UNSEEN_STYLE.search(node.attributes["style"] or ""))
    tiny = (node for node in root.css("[style*=font-size i]") if _has_no_size(node))
    others = (node for node in (*root.css(_SHOWN_ON_DEMAND), *unseen, *tiny) if node.tag not in ("html", "body"))
    return hidden_elements(root) | {node.mem_id: node for node in others}


def _has_no_size(node: Node) -> bool:
    """A layout may set it for a whole row, whose parts set their own."""
    return bool(_NO_FONT_SIZE.search(node.attributes["style"] or "")) and next(node.iter(), None) is None


def _overrides_its_class(node: Node) -> bool:
    attributes = node.attributes
    classes, style = attributes.get("class") or "", attributes.get("style") or ""
    return bool(_SHOWN_ON_WIDE_SCREENS.search(classes) or _SHOWN_INLINE.search(style))
