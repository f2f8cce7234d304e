"""The words that a person reads beside each control, and the page's heading.

They take a pass of their own, which a job that gives names and values never needs.
"""

from dataclasses import dataclass, field

from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control
from captcha_pipeline.sites.html.markup import Tag, resolve_references
from captcha_pipeline.sites.html.nesting import STRUCTURAL, walk

MAX_CAPTION_LENGTH = 1000
_MAX_PIECES = 200  # of one caption, so that nested elements do not cost quadratic time
_CONTROLS = ("input", "button", "select", "textarea")
_HEADINGS = ("h1", "h2", "title")  # the likeliest to say what the page is, first


@dataclass(slots=True)
class _Span:
    """A stretch of the page's text."""

    start: int = 0
    end: int = 0


@dataclass(slots=True)
class _Element:
    """One whose text may be a caption."""

    name: str
    depth: int
    span: _Span
    attributes: dict[str, str]
    wrapped: bool = False  # a label's control lies inside it


@dataclass(slots=True)
class _Surroundings:
    """What may name one control."""

    labels: list[_Span] = field(default_factory=list)  # that wrap it, and its own text if it is a button
    loose_label: _Element | None = None  # the label just before it, which may be tied to nothing
    group: _Element | None = None


class Captions:
    def __init__(self, html: str) -> None:
        self._pieces: list[str] = []
        self._depth = 0
        self._open: list[_Element] = []
        self._groups: list[_Element] = []
        self._label: _Element | None = None
        self._last_label: _Element | None = None
        self._in_select = False
        self._controls: dict[int, _Surroundings] = {}
        self._control_ids: set[str] = set()
        self._labels_for: dict[str, list[_Span]] = {}
        self._by_id: dict[str, _Span] = {}
        self._headings: dict[str, list[_Span]] = {name: [] for name in _HEADINGS}
        walk(html, self)

    @property
    def heading(self) -> str:
        return next(filter(None, (self._words(span) for spans in self._headings.values() for span in spans)), "")

    def of(self, control: Control) -> list[str]:
        """The control's own captions, the likeliest first."""
        attributes, around = control.attributes, self._controls[control.position]
        spans = self._labels_for.get(attributes.get("id", ""), [])[:5] + around.labels
        found = [*map(self._words, spans), *self._accessible_names(attributes)]
        if control.kind in SUBMIT_BUTTONS:
            found += [attributes.get("alt", ""), "" if any(found) else control.value]
        elif not any(found):
            loose = "" if control.kind in BOXES else self._loose_label(around)
            found = [loose or attributes.get("placeholder", "") or attributes.get("title", "")]
        return _tidy(found)

    def of_group(self, first: Control) -> list[str]:
        """The question that a group of boxes answers."""
        around = self._controls[first.position]
        if loose := self._loose_label(around):
            return _tidy([loose])
        group = around.group
        return _tidy([self._words(group.span), *self._accessible_names(group.attributes)]) if group else []

    def start(self, tag: Tag, unended_form: int | None) -> None:
        self._depth += 1
        name, attributes, here = tag.name, tag.attributes(), len(self._pieces)
        if name in STRUCTURAL or name == "br":
            self.text(" ")
        element = _Element(name, self._depth, _Span(here, here), attributes)
        if name in _CONTROLS:
            self._start_control(tag, element)
        elif name == "label":
            self._label = element
            if attributes.get("for"):
                self._labels_for.setdefault(attributes["for"], []).append(element.span)
        elif name == "legend" and self._groups and self._groups[-1].depth == self._depth - 1:
            self._groups[-1].span = element.span
        elif name == "fieldset" or attributes.get("role") in ("group", "radiogroup"):
            self._groups.append(_Element(name, self._depth, _Span(), attributes))
        elif name in _HEADINGS:
            self._headings[name].append(element.span)
            self.text(tag.content or "")
        if name in ("button", "label", "legend", *_HEADINGS) or "id" in attributes:
            self._by_id.setdefault(attributes.get("id", ""), element.span)
            self._open.append(element)

    def end(self, name: str) -> None:
        if self._open and self._open[-1].depth == self._depth:
            element = self._open.pop()
            element.span.end = len(self._pieces)
            if element is self._label:
                self._label, self._last_label = None, None if element.wrapped else element
        if self._groups and self._groups[-1].depth == self._depth:
            self._groups.pop()
        self._in_select &= name != "select"
        self._depth -= 1

    def text(self, source: str) -> None:
        if not self._in_select:
            self._pieces.append(source[: 10 * MAX_CAPTION_LENGTH] if source.strip() else " ")

    def _start_control(self, tag: Tag, element: _Element) -> None:
        around = self._controls[tag.position] = _Surroundings(group=self._groups[-1] if self._groups else None)
        self._in_select |= tag.name == "select"
        kind, own_id = element.attributes.get("type", "").lower(), element.attributes.get("id", "")
        if kind == "hidden":
            return
        self._control_ids.add(own_id)
        around.loose_label, self._last_label = self._last_label, None
        if tag.name == "button":
            around.labels.append(element.span)
        elif (label := self._label) and not label.wrapped:
            label.wrapped = True
            before_it = _Span(label.span.start, element.span.start)  # a hint or an error may follow the control
            around.labels += [label.span] if kind in BOXES else [before_it, label.span]

    def _loose_label(self, around: _Surroundings) -> str:
        label = around.loose_label
        is_tied = label and label.attributes.get("for") and label.attributes["for"] in self._control_ids
        return self._words(label.span) if label and not is_tied else ""

    def _accessible_names(self, attributes: dict[str, str]) -> list[str]:
        named = (self._by_id.get(name) for name in attributes.get("aria-labelledby", "").split()[:5])
        return [" ".join(self._words(span) for span in named if span), attributes.get("aria-label", "")]

    def _words(self, span: _Span) -> str:
        source = "".join(self._pieces[span.start : min(span.end, span.start + _MAX_PIECES)])
        return " ".join(resolve_references(source[: 10 * MAX_CAPTION_LENGTH]).split())[:MAX_CAPTION_LENGTH]


def _tidy(captions: list[str]) -> list[str]:
    """Without the marks that close a label, and each once."""
    bare = (" ".join(caption.split()).rstrip(" *:\uff0a\uff1a").lstrip("* ") for caption in captions)
    return list(dict.fromkeys(filter(None, bare)))
