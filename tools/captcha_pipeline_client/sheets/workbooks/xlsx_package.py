"""The parts of an Office Open XML workbook, and how they refer to each other."""

import posixpath
from io import BytesIO
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents
from openpyxl.xml.constants import SHEET_MAIN_NS

from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.workbooks.sheet import Unusable

_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/spreadsheetml/main"


class Link(NamedTuple):
    kind: str
    part: str


class SheetPart(NamedTuple):
    name: str
    is_hidden: bool
    part: str


class Package:
    """Some programs spell a part's name in another case than they refer to it, or with backslashes."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._stored_names = {_folded(name): name for name in archive.namelist()}
        books = [link.part for link in self.links("").values() if link.kind == "officeDocument"]
        self.book_part = books[0] if books else "xl/workbook.xml"
        if self.book_part.endswith(".bin"):
            raise Unusable("is a binary workbook (.xlsb). Open it in a spreadsheet, and save it as .xlsx.")
        self._is_strict = _STRICT_NAMESPACE in self.read(self.book_part)
        self.book = self.xml(self.book_part)
        if not self.book.tag.endswith("workbook"):
            raise Unusable("is another kind of Office document, and no workbook. Check that it is the right file.")
        self._book_links = self.links(self.book_part)

    def __contains__(self, part: str) -> bool:
        return _folded(part) in self._stored_names

    def stored_name(self, part: str) -> str:
        if part not in self:
            raise Unusable(f"is damaged: it lacks its part {printable(part)}. Save it again from a spreadsheet.")
        return self._stored_names[_folded(part)]

    def read(self, part: str) -> bytes:
        return self.archive.read(self.stored_name(part))

    def open(self, part: str) -> IO[bytes]:
        if self._is_strict:  # the same markup under another name, which openpyxl does not know
            return BytesIO(self.read(part).replace(_STRICT_NAMESPACE, SHEET_MAIN_NS.encode(), 1))
        return self.archive.open(self.stored_name(part))

    def xml(self, part: str) -> Element:
        with self.open(part) as content:
            return fromstring(content.read())

    def links(self, part: str) -> dict[str, Link]:
        """What a part refers to, by id."""
        if (path := links_part(part)) not in self:
            return {}
        links = get_dependents(self, path)  # type: ignore[arg-type]  # it only calls read()
        return {link.Id or "": Link(link.Type.rpartition("/")[2], link.Target) for link in links}

    def book_parts(self, kind: str) -> list[str]:
        return [link.part for link in self._book_links.values() if link.kind == kind and link.part in self]

    def tables(self, sheet_part: str) -> list[str]:
        return [link.part for link in self.links(sheet_part).values() if link.kind == "table" and link.part in self]

    def sheets(self) -> list[SheetPart]:
        found = []
        for entry in self.book.iterfind("{*}sheets/{*}sheet"):
            links = (self._book_links.get(value) for key, value in entry.attrib.items() if key.endswith("}id"))
            if (link := next(links, None)) and link.kind == "worksheet":
                found.append(SheetPart(entry.attrib["name"], entry.get("state") in ("hidden", "veryHidden"), link.part))
        return found


def links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _folded(part: str) -> str:
    return unquote(part).replace("\\", "/").lstrip("/").lower()
