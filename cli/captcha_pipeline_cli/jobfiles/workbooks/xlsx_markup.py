"""What a worksheet says besides its values: formats, errors, formulas, hidden rows and merged cells.

openpyxl knows these too, but it takes several times as long, and must read a sheet twice to find an unsaved formula.
"""

from collections import defaultdict
from functools import lru_cache
from typing import IO
from xml.parsers import expat

from captcha_pipeline_cli.jobfiles.workbooks.sheet import UNSAVED, Area, Unreadable, error_cell

TRUE = ("1", "true")
_LAST_COLUMN = 16_384


class Markup:
    """Its dicts go from a row to that row's columns. `height` and `width` take in every cell that holds something."""

    def __init__(self, xml: IO[bytes], formats_by_style: dict[str, str]) -> None:
        self.height = self.width = 0
        self.formats: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        self.formulas: defaultdict[int, list[int]] = defaultdict(list)
        self.unreadable: defaultdict[int, list[tuple[int, Unreadable]]] = defaultdict(list)
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.merged: list[Area] = []
        self._formats_by_style = formats_by_style
        self._prefix: str | None = None
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._saved: list[str] = []
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.ParseFile(xml)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._prefix is None:
            self._prefix = tag.removesuffix("worksheet")
        if self._prefix:  # other prefixes stay: extensions have tags of the same names
            tag = tag.removeprefix(self._prefix)
        if tag == "c":
            self._cell = attributes
            self._column = _column(place.rstrip("0123456789")) if (place := attributes.get("r")) else self._column + 1
        elif tag in ("v", "is", "f"):
            self._content(tag)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in TRUE:
                self.hidden_rows.add(self._row)
        elif tag == "col" and attributes.get("hidden") in TRUE:
            self.hidden_columns.update(range(int(attributes["min"]) - 1, min(int(attributes["max"]), _LAST_COLUMN)))
        elif tag == "mergeCell":
            first, _, last = attributes["ref"].partition(":")
            self.merged.append(Area(*_place(first), *_place(last or first)))

    def _content(self, tag: str) -> None:
        if self._row >= self.height:
            self.height = self._row + 1
        if self._column >= self.width:
            self.width = self._column + 1
        if tag != "f" and (code := self._formats_by_style.get(self._cell.get("s", "0"))):
            self.formats[self._row].append((self._column, code))
        if tag == "f" or self._cell.get("t") == "e":  # only these are followed to their end, which takes time
            self._parser.EndElementHandler = self._end
        if tag != "f" and self._parser.EndElementHandler:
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
        self._saved = []
        self._parser.EndElementHandler = self._parser.CharacterDataHandler = None


@lru_cache(maxsize=_LAST_COLUMN)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def _place(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]) - 1, _column(letters)
