"""What a worksheet says besides its values: formats, errors, formulas, hidden rows and merged cells.

openpyxl knows these too, but it takes several times as long, and must read a sheet twice to find an unsaved formula.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from captcha_pipeline_client.sheets.workbooks.sheet import UNSAVED, Area, Unreadable, error_cell

TRUE = ("1", "true")
_LAST_COLUMN = 16_384


class Markup:
    """Its dicts go from a row to that row's columns. `height` and `width` take in every cell that holds something."""

    def __init__(self, xml: IO[bytes], formats_by_style: dict[str, str]) -> None:
        self.height = self.width = 0
        self.formats: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self.formulas: defaultdict[int, list[int]] = defaultdict(list)
        self.unreadable: defaultdict[int, list[tuple[int, Unreadable]]] = defaultdict(list)
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.merged: list[Area] = []
        self._formats_by_style = formats_by_style
        self._prefix = ""
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._saved: list[str] = []
        self._is_following = False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_sheet
        plain_cells = _plain_cells(formats_by_style)
        while piece := xml.read(1024**2):
            self._parser.Parse(plain_cells.sub(b"", piece))
        self._parser.Parse(b"", True)

    def _start_sheet(self, tag: str, _: dict[str, str]) -> None:
        """Only the sheet's own prefix is dropped: extensions have tags of the same names."""
        self._prefix = prefix = tag.removesuffix("worksheet")
        self._parser.StartElementHandler = (
            (lambda tag, attributes: self._start(tag.removeprefix(prefix), attributes)) if prefix else self._start
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        """Called twice for each cell, so the usual cases come first and call nothing."""
        if tag == "c":
            self._cell = attributes
            self._column = _column(attributes["r"].rstrip("0123456789")) if "r" in attributes else self._column + 1
        elif tag == "v" or tag == "is" or tag == "f":
            cell = self._cell
            if self._row >= self.height:
                self.height = self._row + 1
            if self._column >= self.width:
                self.width = self._column + 1
            if code := self._formats_by_style.get(cell.get("s", "0")):
                self.formats[self._row][self._column] = code
            if tag == "f" or self._is_following or cell.get("t") == "e":
                self._follow(tag)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in TRUE:
                self.hidden_rows.add(self._row)
        elif tag == "col" and attributes.get("hidden") in TRUE:
            self.hidden_columns.update(range(int(attributes["min"]) - 1, min(int(attributes["max"]), _LAST_COLUMN)))
        elif tag == "mergeCell":
            first, _, last = attributes["ref"].partition(":")
            self.merged.append(Area(*_place(first), *_place(last or first)))

    def _follow(self, tag: str) -> None:
        """Only formulas and errors are read to their end, which takes time."""
        self._is_following, self._parser.EndElementHandler = True, self._end
        if tag != "f":
            self._saved = [""]
            self._parser.CharacterDataHandler = self._saved.append

    def _end(self, tag: str) -> None:
        if tag != f"{self._prefix}c":
            return
        saved, kind = "".join(self._saved).strip(), self._cell.get("t")
        if kind == "e":
            self.unreadable[self._row].append((self._column, error_cell(saved)))
        elif not saved and not (kind == "str" and self._saved):  # a formula may give empty text
            self.unreadable[self._row].append((self._column, UNSAVED))
        else:
            self.formulas[self._row].append(self._column)
        self._saved, self._is_following = [], False
        self._parser.EndElementHandler = self._parser.CharacterDataHandler = None


def _plain_cells(formatted_styles: Collection[str]) -> re.Pattern[bytes]:
    """Runs of cells that have nothing to tell, and are not the last value of their row. Parsing them is optional."""
    style = rf'(?: s="(?!(?:{"|".join(formatted_styles)})")\d+")' + ("" if "0" in formatted_styles else "?")
    cell = rf'<c r="\w+"{style}(?: t="[sn]")?><v>[^<]*</v></c>'
    return re.compile(rf'(?:{cell})+(?=<c r="[^>]*[^/]><v>)'.encode())


@lru_cache(maxsize=_LAST_COLUMN)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def _place(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]) - 1, _column(letters)
