"""Changes to one sheet of a workbook, and the markup helpers that make them.

The markup is edited as text, and every other part of the file is copied. A library that loads and saves a workbook
drops what it does not know: openpyxl loses each formula's saved value, and shapes and newer drop-downs too.
"""

import re
from collections.abc import Mapping
from html import unescape
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from captcha_pipeline_client.sheets.workbooks.sheet import Area, Number

RESULT_WIDTH = 24  # characters
Parts = dict[str, bytes | None]  # by stored name, a part's new content, or None to leave it out
NOT_EDITABLE = "is saved in a way that cannot be edited. Save it again from a spreadsheet, or end --out in .csv."


class Edits(NamedTuple):
    sheet: str
    cells: Mapping[int, Mapping[int, str | Number]]  # by row and column
    header: int
    last_heading: int
    new_columns: Mapping[int, str]  # with their headings, in order

    def widened(self, area: Area) -> Area:
        """A filter or a table must take in the results, or sorting it would part the rows from them."""
        if self.new_columns and area.top == self.header and area.left <= self.last_heading <= area.right:
            return area._replace(right=max(area.right, *self.new_columns))
        return area


def elements(name: str) -> re.Pattern[str]:
    """Each match has the groups `start` (the tag, less its end) and `content`. For elements that do not nest."""
    return re.compile(rf"(?P<start><(?P<tag>{name})(?=[\s/>])[^>]*?)(?:/>|>(?P<content>.*?)</(?P=tag)\s*>)", re.DOTALL)


def attribute(start: str, name: str) -> str | None:
    found = re.search(rf"""\s{name}\s*=\s*(["'])(.*?)\1""", start)
    return unescape(found[2]) if found else None


def with_attribute(start: str, name: str, value: object) -> str:
    """None removes it. The value must need no escapes."""
    without = re.sub(rf"""\s{name}\s*=\s*(["']).*?\1""", "", start)
    return without if value is None else f'{without} {name}="{value}"'


def rebuilt(element: re.Match[str], start: str, content: str | None) -> str:
    return f"{start}/>" if content is None else f"{start}>{content}</{element['tag']}>"


def write_copy(archive: ZipFile, changed: Parts, path: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED) as copy:
        for name in dict.fromkeys(archive.namelist()):
            if (content := changed[name] if name in changed else archive.read(name)) is not None:
                copy.writestr(name, content, ZIP_STORED if name == "mimetype" else ZIP_DEFLATED)
