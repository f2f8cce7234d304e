"""What a reply says, for a target's `text` rules and its receipt."""

import json
from functools import cached_property

from captcha_pipeline.target.html import charsets
from captcha_pipeline.target.html.markup import Tag, resolve_references, tokens
from captcha_pipeline.target.html.nesting import STRUCTURAL


class Reading:
    def __init__(self, body: bytes, content_type: str) -> None:
        self._text, _ = charsets.decode(body, content_type)
        self._media_type = content_type.partition(";")[0].strip().lower()

    def says(self, phrase: str) -> bool:
        return any(_single_spaced(phrase) in version for version in self._versions)

    def text_at(self, selector: str) -> str | None:
        """The text of the first element that matches. Raises Permanent for a page of too many elements."""
        from captcha_pipeline.target.html.selecting import select  # late: the import is slow

        found = select(self._text, selector)
        return _single_spaced(found[0].get_text()) if found else None

    def asks_for_a_password(self) -> bool:
        inputs = (token for token in tokens(self._text) if isinstance(token, Tag) and token.name == "input")
        return any(tag.attributes().get("type", "").lower() == "password" for tag in inputs)

    @cached_property
    def _versions(self) -> list[str]:
        if self._media_type.endswith("json"):
            versions = [self._text, _without_escapes(self._text)]
        elif self._media_type and "html" not in self._media_type:
            versions = [self._text]
        else:
            versions = _words_and_markup(self._text)
        return [_single_spaced(version) for version in versions]


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _without_escapes(text: str) -> str:
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""


def _words_and_markup(html: str) -> list[str]:
    """Both leave out what is there whatever became of the post: scripts, styles, comments and templates.

    They also leave out the values of inputs and textareas, where a refused form repeats the job's own words.
    """
    words: list[str] = []
    markup: list[str] = []
    templates = 0
    for token in tokens(html):
        if isinstance(token, Tag) and token.name == "template":
            templates = max(0, templates + (-1 if token.is_end else 1))
        elif templates:
            continue
        elif isinstance(token, str):
            words.append(resolve_references(token))
            markup.append(token)
        else:
            title = token.content or "" if token.name == "title" else ""
            if token.name in STRUCTURAL or token.name in ("br", "title"):
                words.append(f" {resolve_references(title)}")
            markup.append(_source(token) + title)
    source = "".join(markup)
    return ["".join(words), source, resolve_references(source)]


def _source(tag: Tag) -> str:
    if tag.name != "input":
        return f"<{'/' if tag.is_end else ''}{tag.name}{tag.source}>"
    return "<input{}>".format("".join(f' {key}="{value}"' for key, value in tag.attributes().items() if key != "value"))
