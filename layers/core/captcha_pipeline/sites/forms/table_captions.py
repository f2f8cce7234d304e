"""The captions of a form that is laid out as a table or a definition list, with no label elements."""

import re
from dataclasses import dataclass
from itertools import islice

from captcha_pipeline.sites.forms.controls import FIELDS
from captcha_pipeline.sites.html.document import Node, ancestors
from captcha_pipeline.sites.html.words import words_in

# Past these, the table lays out the page and not the form.
_MAX_CLIMB = 6
_MAX_NAMES_IN_A_CELL = 4
_MAX_CAPTION_LENGTH = 200


@dataclass
class _Cell:
    words: str  # none if it holds a field, another control's label, or only a mark such as * or :
    names: int  # of the fields that it holds
    is_heading: bool
    columns: int
    left: str = ""  # the words just before it in its row
    right: str = ""
    row: str = ""  # in a grid, the words that its row starts with
    column: str = ""


class TableCaptions:
    """A table is read as a whole, when the first of its controls is asked about."""

    def __init__(self) -> None:
        self._cells: dict[int, _Cell] = {}

    def of(self, control: Node) -> str:
        """The cell before it, else the heading above it. In a grid, both headings: "January Amount"."""
        cell = self._cell_of(control)
        return f"{cell.row} {cell.column}" if cell.row and cell.column else cell.left or cell.column

    def of_row(self, box: Node) -> str:
        cell = self._cell_of(box)
        return cell.left or cell.row

    def of_option(self, box: Node) -> str:
        cell = self._cell_of(box)
        return cell.column if cell.row else "" if cell.left else cell.right

    def _cell_of(self, control: Node) -> _Cell:
        for node in islice(ancestors(control), _MAX_CLIMB):
            if node.tag == "form":
                break
            if node.tag in ("td", "th", "dd"):
                if node.mem_id not in self._cells:
                    self._read_rows(_rows_around(node))
                if (cell := self._cells.get(node.mem_id)) and cell.names <= _MAX_NAMES_IN_A_CELL:
                    return cell
                break
        return _Cell("", 0, False, 1)

    def _read_rows(self, rows: list[Node]) -> None:
        headings: dict[int, str] = {}
        for row in rows:
            cells = {node.mem_id: _read_cell(node) for node in row.iter() if node.tag in ("td", "th", "dt", "dd")}
            self._cells |= cells
            by_column, column = {}, 0
            for cell in cells.values():
                by_column[column] = cell
                column += cell.columns
            if any(cell.names for cell in cells.values()):
                _caption_row(by_column, headings)
            elif any(cell.is_heading for cell in cells.values()):
                headings = {at: cell.words for at, cell in by_column.items() if cell.is_heading and cell.columns == 1}


def _rows_around(cell: Node) -> list[Node]:
    """A definition list is one long row."""
    row = cell.parent
    table = row.parent.parent if row and row.parent else None
    if cell.tag == "dd" or not table:
        return [row] if row else []
    return [row for section in table.iter() for row in section.iter() if row.tag == "tr"]


def _read_cell(node: Node) -> _Cell:
    names = {field.attributes.get("name") for field in node.css(FIELDS)}
    words = "" if names or node.css_matches("label[for], button") else words_in(node)
    is_caption = len(words) <= _MAX_CAPTION_LENGTH and re.search(r"\w", words)
    span = re.match(r"[1-9][0-9]{0,2}", node.attributes.get("colspan") or "")
    in_head = bool(node.parent and node.parent.parent and node.parent.parent.tag == "thead")
    return _Cell(words if is_caption else "", len(names), node.tag == "th" or in_head, int(span[0]) if span else 1)


def _caption_row(by_column: dict[int, _Cell], headings: dict[int, str]) -> None:
    cells = [cell for cell in by_column.values() if cell.words or cell.names]
    holders = [number for number, cell in enumerate(cells) if cell.names]
    is_grid = len(holders) > 1 and holders[-1] - holders[0] == len(holders) - 1
    for column, cell in by_column.items():
        cell.column = headings.get(column, "")
    for number in holders:
        cell = cells[number]
        cell.row = cells[0].words if is_grid else ""
        cell.right = cells[number + 1].words if number + 1 < len(cells) else ""
        cell.left = cells[number - 1].words if number else ""
        if cell.left and len(holders) == 1 and cells[0].is_heading:  # a hint may lie between the heading and it
            cell.left = cells[0].words
