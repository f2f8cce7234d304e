"""A page's words, line by line, and how plainly it shows each line."""

import re
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from captcha_pipeline.sites.html.document import Document, Node, ancestors, select
from captcha_pipeline.sites.html.hidden_elements import unread_elements
from captcha_pipeline.sites.html.visibility import is_hidden
from captcha_pipeline.sites.judging.phrases import single_spaced, without_break_hints

UNSHOWN = ("script", "style", "template", "textarea", "iframe", "noembed", "noframes")
_SKIPPED = frozenset((*UNSHOWN, "-comment"))
_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre section select summary table
    td th title tr ul""".split()  # noqa: SIM905
)
_HEADINGS = ("h1", "h2", "h3", "title")
_CONTROLS = "input:not([type=hidden i]), select, textarea"
_ALERT_NAME = re.compile(
    "error|invalid|not-valid|danger|warning|alert|notice|flash|message|success|feedback|response|help-block|text-red"
)
_MARKED_INVALID = ":is(input, select, textarea):is(.is-invalid, [aria-invalid=true])"
_MOST_NOTES = 20
_MOST_TRIED = 20


class Rank(IntEnum):
    """How plainly a page shows a line. Words that a reply shows more plainly than the blank page did are new."""

    HIDDEN = 0
    PLAIN = 1
    HEADING = 2
    ALERT = 3


class Line(NamedTuple):
    text: str
    rank: Rank
    is_hidden: bool  # also in a hidden part of a form, such as a dialog, which leaves the rank as it is
    runs: list[str]  # its texts between one tag and the next

    @property
    def is_in_a_hidden_note(self) -> bool:
        return self.rank is Rank.HIDDEN


class PageText:
    def __init__(self, root: Node) -> None:
        self._root = root
        self.hidden = unread_elements(root)

    def lines(self, top: Node | None = None) -> list[Line]:
        """Of the page, or of one element taken by itself."""
        lines: list[Line] = []
        runs: list[str] = []
        around: list[tuple[Node | None, Rank, bool, bool]] = []  # for each open element, what its end goes back to
        rank, hidden = Rank.PLAIN, False

        def end_line() -> None:
            if text := single_spaced("".join(runs)):
                lines.append(Line(text, rank, hidden, runs.copy()))
            runs.clear()

        node = (top or self._root).first_child
        while node is not None or around:
            if node is None:
                if around[-1][3] and runs:
                    end_line()
                node, rank, hidden, _ = around.pop()
            elif (tag := node.tag) == "-text":
                _add_run(runs, node.text_content or "")
                node = node.next
            elif tag in _SKIPPED:
                node = node.next
            else:
                hides = node.mem_id in self.hidden
                own_rank = self._rank_of(node, tag, hides)
                is_a_line = hides or own_rank is not None or tag in _BLOCKS or tag == "noscript"
                if is_a_line and runs:
                    end_line()
                around.append((node.next, rank, hidden, is_a_line))
                if own_rank is not None and rank is not Rank.HIDDEN:
                    rank = own_rank if own_rank is Rank.HIDDEN else max(rank, own_rank)
                hidden = hidden or hides
                if tag == "noscript":
                    lines += _noscript_lines(node, rank, hidden)
                node = None if tag == "noscript" else node.first_child
        end_line()
        return lines

    def shown_lines_with(self, word: str) -> list[Line]:
        """Some of them, found without reading the whole page. The word has only letters and digits."""
        for element in self._root.css(f':lexbor-contains("{word}")')[:_MOST_TRIED]:
            around = [element, *ancestors(element)]
            if not any(node.tag in (*UNSHOWN, "noscript") or node.mem_id in self.hidden for node in around):
                block = next((node for node in around if node.tag in _BLOCKS), self._root)
                return [line for line in self.lines(block) if not line.is_hidden]
        return []

    def text_of(self, element: Node) -> str:
        """Without what is hidden inside it."""
        if element.tag == "textarea":
            return single_spaced(element.text())
        return " ".join(line.text for line in self.lines(element) if line.rank is not Rank.HIDDEN)

    def is_hidden(self, element: Node) -> bool:
        return is_hidden(element, self.hidden)

    def is_in_a_hidden_note(self, element: Node) -> bool:
        return is_hidden(element, self._hidden_notes)

    def notes_on_invalid_controls(self) -> list[str]:
        """Bootstrap and its like keep a note after each control, which their styles show once it is marked."""
        marked = select(self._root, _MARKED_INVALID)[:_MOST_NOTES]
        return [note for control in marked if (note := self._note_after(control))]

    def _note_after(self, control: Node) -> str:
        node = control.next
        while node is not None and node.mem_id not in self._parts_of_forms:
            if node.is_element_node and _is_an_alert(node):
                return self.text_of(node)
            node = node.next
        return ""

    def _rank_of(self, element: Node, tag: str | None, hides: bool) -> Rank | None:
        if hides:
            rank = Rank.HIDDEN
        elif tag not in ("body", "main") and _is_an_alert(element):
            rank = Rank.ALERT
        elif tag in _HEADINGS:
            rank = Rank.HEADING
        else:
            return None
        return None if element.mem_id in self._parts_of_forms else rank

    @cached_property
    def _hidden_notes(self) -> dict[int, Node]:
        return {key: node for key, node in self.hidden.items() if key not in self._parts_of_forms}

    @cached_property
    def _parts_of_forms(self) -> set[int]:
        """The controls and all that holds one. Such an element is a dialog or a group with an error, and not a note."""
        parts = {option.mem_id for option in self._root.css("option")}
        for control in self._root.css(_CONTROLS):
            parts.add(control.mem_id)
            for parent in ancestors(control):
                if parent.mem_id in parts:
                    break
                parts.add(parent.mem_id)
        return parts


def _add_run(runs: list[str], text: str) -> None:
    """Styles set <b>Status</b><i>Received</i> apart, but un<b>successful</b> is one word."""
    if runs and text[:1].isupper() and runs[-1][-1:].isalnum() and not runs[-1][-1].isupper():
        runs.append(" ")
    runs.append(without_break_hints(text))


def _noscript_lines(element: Node, rank: Rank, hidden: bool) -> list[Line]:
    """The parser leaves its content as text. This client runs no scripts, so the words are meant for it."""
    source = re.sub("(?i)<noscript", "<div", element.text())
    return [
        line._replace(
            rank=Rank.HIDDEN if Rank.HIDDEN in (rank, line.rank) else max(rank, line.rank),
            is_hidden=hidden or line.is_hidden,
        )
        for line in PageText(Document(source).root).lines()
    ]


def _is_an_alert(element: Node) -> bool:
    attributes = element.attributes
    return bool(attributes) and (
        "aria-live" in attributes
        or attributes.get("role") in ("alert", "status")
        or _ALERT_NAME.search(f"{attributes.get('class')} {attributes.get('id')}".lower()) is not None
    )
