"""A rule's text that is not among a page's words may be in its markup, as errorlist is in class="errorlist"."""

import html
import re

from captcha_pipeline.sites.html.document import Document, select
from captcha_pipeline.sites.html.hidden_elements import unread_elements
from captcha_pipeline.sites.judging.page_text import UNSHOWN
from captcha_pipeline.sites.judging.phrases import places, single_spaced, starts_a_word

_PLAIN_WORD = re.compile("[A-Za-z]+")
_COMMENT = re.compile("<!--.*?-->", re.DOTALL)
# These hold words that are kept for later, such as the note that a script would show after a good post.
_UNSHOWN_ATTRIBUTE = re.compile(r"data-|aria-|on|title|placeholder|content|value")


def markup_has(source: str, phrase: str, *, shown_only: bool) -> bool:
    """Quotes are ignored, since the parser writes them in its own way."""
    if not all(word in source for word in _PLAIN_WORD.findall(phrase)):
        return False
    root = Document(source).root  # a tree of its own, since parts are cut out
    unwanted = select(root, ", ".join(UNSHOWN)) + (list(unread_elements(root).values()) if shown_only else [])
    for control in select(root, "input[value]"):
        del control.attrs["value"]
    if shown_only and "=" not in phrase:
        for element in select(root, "*"):
            for name in filter(_UNSHOWN_ATTRIBUTE.match, list(element.attributes)):
                del element.attrs[name]
    for element in {node.mem_id: node for node in unwanted}.values():
        element.decompose(recursive=False)
    markup, wanted = _unquoted(_COMMENT.sub("", root.html or "")), _unquoted(phrase)
    return bool(wanted) and any(starts_a_word(markup, start) for start in places(wanted, markup))


def _unquoted(markup: str) -> str:
    return single_spaced(html.unescape(markup)).replace('=""', "").replace('"', "").replace("'", "")
