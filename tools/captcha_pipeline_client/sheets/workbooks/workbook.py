"""Opens a workbook, and picks its sheet."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError

from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.mistakes import refusal
from captcha_pipeline_client.sheets.workbooks import ods, xls, xlsx
from captcha_pipeline_client.sheets.workbooks.sheet import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    Cell,
    Sheet,
    TooManyCells,
    TooMuchText,
    Wanted,
)

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # an .xls, or an encrypted .xlsx
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, ParseError, ExpatError, CalamineError)
_NONSENSE = (LookupError, ValueError, ArithmeticError, RecursionError)  # in XML that is well formed
_TOO_LARGE = "unpacks to more than the limit of 256 MiB. Split it, or save its sheet as CSV UTF-8."
_LOCKED = "has a password. Save a copy without one, and give that file."
_DAMAGED = "is damaged, or is not a workbook. Open it in a spreadsheet, and save it as .xlsx."


def open_sheet(path: Path, name: str | None, is_prose: Callable[[Sheet], bool]) -> Sheet:
    """The sheet of that name, or else the only visible one that holds data. Raises UserError, also from its rows."""
    is_hidden: dict[str, bool] = {}

    def wanted(title: str, hidden: bool) -> bool:
        is_hidden[title] = hidden
        return not hidden if name is None else title.strip().casefold() == name.strip().casefold()

    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise refusal(path, _TOO_LARGE)
    with _explaining(path):
        sheets = list(_read_sheets(path, wanted))
        sheets = [sheet for sheet in sheets if sheet.name == name] or sheets
        if len(sheets) > 1:
            sheets = [sheet for sheet in sheets if not is_prose(sheet)] or sheets
    if len(sheets) > 1:
        names = ", ".join(f'"{printable(sheet.name)}"' for sheet in sheets)
        raise refusal(path, f"has several sheets with data: {names}. Choose one with --sheet.")
    if not sheets:
        names = ", ".join(f'"{printable(title)}"{" (hidden)" * hidden}' for title, hidden in is_hidden.items())
        which = "visible sheet" if name is None else f'sheet "{printable(name)}"'
        raise refusal(path, f"holds no jobs: it has no {which} with data. Its sheets are {names}.")
    [sheet] = sheets
    sheet.rows = _explained(path, iter(sheet.rows))
    return sheet


def _read_sheets(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    content = path.read_bytes()
    if content.startswith(_COMPOUND_FILE):
        try:
            yield from xls.read_sheets(content, wanted)
        except Exception as error:  # xlrd has no error of its own for most damage
            is_locked = "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in content
            raise refusal(path, _LOCKED if is_locked else _DAMAGED) from None
        return
    with ZipFile(BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise refusal(path, _TOO_LARGE)
        if any(part.flag_bits & 1 for part in archive.infolist()):
            raise refusal(path, _LOCKED)
        if archive.testzip():  # also finds a part that is larger than it says, before calamine unpacks it
            raise BadZipFile
        if "META-INF/manifest.xml" not in archive.namelist():
            yield from xlsx.read_sheets(content, archive, wanted)
        elif b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise refusal(path, _LOCKED)
        else:
            yield from ods.read_sheets(archive, wanted)


def _explained(path: Path, rows: Iterator[tuple[int, list[Cell]]]) -> Iterator[tuple[int, list[Cell]]]:
    with _explaining(path):
        yield from rows


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except TooManyCells:
        raise refusal(
            path, f"has a sheet that spans more than the limit of {MAX_CELLS:,} cells. Split it, or clear stray cells."
        ) from None
    except TooMuchText:
        raise refusal(path, _TOO_LARGE) from None
    except (*_DAMAGE, *_NONSENSE):
        raise refusal(path, _DAMAGED) from None
