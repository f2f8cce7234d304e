"""The words that a person reads beside each control. A job that gives names and values seldom needs them."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from captcha_pipeline.sites.forms.controls import BOXES, FIELDS, SUBMIT_BUTTONS, Control
from captcha_pipeline.sites.forms.table_captions import TableCaptions
from captcha_pipeline.sites.html.document import Document, Node, ancestors, attributes_of
from captcha_pipeline.sites.html.words import words_in

_MAX_CLIMB = 50  # from a box to its group
_ENDS_A_BOXS_WORDS = ("input", "select", "textarea", "button", "label", "br", "div", "p", "script")


@dataclass
class _Labels:
    by_target: dict[str, list[Node]] = field(default_factory=dict)  # by the id that `for` names
    around: dict[int, Node] = field(default_factory=dict)  # by the `mem_id` of the first field inside it
    loose: dict[int, Node] = field(default_factory=dict)  # tied to nothing; by that of the control after it


class Captions:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._tables = TableCaptions()
        self._own: dict[Control, list[str]] = {}

    def of(self, control: Control) -> list[str]:
        """The control's own captions, the likeliest first."""
        if control not in self._own:
            self._own[control] = _tidy(self._read(control))
        return self._own[control]

    def of_option(self, box: Control) -> str:
        """What one box of a group stands for."""
        return next(iter(self.of(box) or _tidy([_words_after(box.node) or self._tables.of_option(box.node)])), "")

    def of_lone_checkbox(self, box: Control) -> list[str]:
        if own := self.of(box):
            return _tidy([*own, self._tables.of_row(box.node)])
        return self.of_group(box) or _tidy([self.of_option(box)])

    def of_group(self, first: Control) -> list[str]:
        """The question that a group of boxes answers."""
        if loose := self._loose_label(first):
            return _tidy([loose])
        row = self._tables.of_row(first.node)
        is_inside_the_row = True
        for group in islice(ancestors(first.node), _MAX_CLIMB):
            attributes = attributes_of(group)
            is_inside_the_row &= group.tag not in ("td", "th", "dd")
            if group.tag == "fieldset" or attributes.get("role") in ("group", "radiogroup"):
                legends = [words_in(child) for child in islice(group.iter(), 10) if child.tag == "legend"]
                stated = [*legends[:1], *self._accessible_names(attributes)]
                return _tidy([*stated, row] if is_inside_the_row else [row, *stated])
        return _tidy([row])

    def _read(self, control: Control) -> list[str]:
        node, attributes = control.node, control.attributes
        found = [words_in(label) for label in self._labels.by_target.get(attributes.get("id", ""), [])[:5]]
        if node.tag == "button":
            found.append(words_in(node))
        elif label := self._labels.around.get(node.mem_id):
            before_it = [] if control.kind in BOXES else [words_in(label, before=node)]  # a hint may follow it
            found += [*before_it, words_in(label)]
        found += self._accessible_names(attributes)
        if control.kind in SUBMIT_BUTTONS:
            return [*found, attributes.get("alt", ""), "" if any(found) else control.value]
        if any(found):
            return found
        hint = attributes.get("placeholder") or attributes.get("title", "")
        if control.kind in BOXES:
            return [hint]
        return [loose] if (loose := self._loose_label(control)) else [self._tables.of(node), hint]

    def _loose_label(self, control: Control) -> str:
        label = self._labels.loose.get(control.node.mem_id)
        return words_in(label) if label else ""

    def _accessible_names(self, attributes: dict[str, str]) -> list[str]:
        named = (self._by_id.get(name) for name in attributes.get("aria-labelledby", "").split()[:5])
        return [" ".join(words_in(node) for node in named if node), attributes.get("aria-label", "")]

    @cached_property
    def _by_id(self) -> dict[str | None, Node]:
        return {node.id: node for node in reversed(self._document.select("[id]"))}

    @cached_property
    def _labels(self) -> _Labels:
        elements = self._document.select(f"label, button, {FIELDS}")
        control_ids = {node.id for node in elements if node.tag != "label" and node.id}
        labels, loose = _Labels(), None
        for node in elements:
            if node.tag != "label":
                if loose:
                    labels.loose[node.mem_id] = loose
                loose = None
                continue
            if target := node.attributes.get("for"):
                labels.by_target.setdefault(target, []).append(node)
            if held := node.css_first(FIELDS):
                labels.around[held.mem_id] = node
            elif target in control_ids:
                loose = None
            else:
                loose = node
        return labels


def _words_after(box: Node) -> str:
    """As in <input type=radio> Small <input type=radio> Large. Words before the first box mean the other way round."""
    first = box.parent.first_child if box.parent else None
    if first and (first.text_content or "").strip():
        return ""
    words: list[str] = []
    node = box.next
    while node and node.tag not in _ENDS_A_BOXS_WORDS and len(words) < 10:
        words.append(node.text_content or words_in(node))
        node = node.next
    return "".join(words).strip()


def _tidy(captions: list[str]) -> list[str]:
    """Without the marks that close a label, and each once."""
    bare = (" ".join(caption.split()).rstrip(" *:\uff0a\uff1a").lstrip("* ") for caption in captions)
    return list(dict.fromkeys(filter(None, bare)))
