"""Opens a workbook, whichever its format, and picks its sheet."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from captcha_pipeline_client.sheets.mistakes import quoted, refusal
from captcha_pipeline_client.sheets.workbooks import ods, xls, xlsx
from captcha_pipeline_client.sheets.workbooks.sheet import MAX_UNPACKED_BYTES, TOO_LARGE, Sheet, Unusable, Wanted
from captcha_pipeline_client.sheets.workbooks.xlsx_package import Package

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # an .xls, or an encrypted .xlsx
_ODS_MANIFEST = "META-INF/manifest.xml"
_LOCKED = "has a password. Save a copy without one, and give that file."
_SAVE_AGAIN = "Open it in a spreadsheet, and save it as .xlsx."


class Workbook:
    """The file as it was when it was opened, so that later edits change nothing. Its methods raise UserError."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_UNPACKED_BYTES:
            raise refusal(path, TOO_LARGE)
        self.path, self.content = path, path.read_bytes()
        with self.explaining():
            self.suffix = self._real_suffix()

    def archive(self) -> ZipFile:
        return ZipFile(BytesIO(self.content))

    def sheets(self, wanted: Wanted = lambda name, is_hidden: True) -> list[Sheet]:
        """Those that hold something."""
        with self.explaining():
            if self.suffix == ".xls":
                return self._xls_sheets(wanted)
            if self.suffix == ".ods":
                return list(ods.read_sheets(self.archive(), wanted))
            return list(xlsx.read_sheets(Package(self.archive()), wanted))

    def choose(self, name: str | None, is_prose: Callable[[Sheet], bool]) -> Sheet:
        """The sheet of that name, or else the only visible one that holds data."""
        is_hidden: dict[str, bool] = {}

        def wanted(title: str, hidden: bool) -> bool:
            is_hidden[title] = hidden
            return not hidden if name is None else title.strip().casefold() == name.strip().casefold()

        sheets = self.sheets(wanted)
        sheets = [sheet for sheet in sheets if sheet.name == name] or sheets
        if len(sheets) > 1:
            sheets = [sheet for sheet in sheets if not is_prose(sheet)] or sheets
        if len(sheets) > 1:
            names = ", ".join(quoted(sheet.name) for sheet in sheets)
            raise refusal(self.path, f"has several sheets with data: {names}. Choose one with --sheet.")
        if not sheets:
            names = ", ".join(quoted(title) + " (hidden)" * hidden for title, hidden in is_hidden.items())
            which = "visible sheet" if name is None else f"sheet {quoted(name)}"
            raise refusal(self.path, f"holds no jobs: it has no {which} with data. Its sheets are {names}.")
        return sheets[0]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except Unusable as error:
            raise refusal(self.path, str(error)) from None
        except (BadZipFile, zlib.error, EOFError, NotImplementedError):
            raise refusal(
                self.path, "is damaged: it cannot be unpacked, and may be cut short. Copy it again."
            ) from None
        except ParseError as error:
            raise refusal(self.path, f"is damaged: its XML is broken ({error}). {_SAVE_AGAIN}") from None
        except (LookupError, ValueError, TypeError, ArithmeticError, RecursionError):
            cause = "a cell's address, value or style is not what its format allows"
            raise refusal(self.path, f"is damaged: {cause}. {_SAVE_AGAIN}") from None

    def _real_suffix(self) -> str:
        if self.content.startswith(_COMPOUND_FILE):
            return ".xls"
        if not self.content.startswith(b"PK"):
            raise Unusable(self._what_it_is_instead())
        archive = self.archive()
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unusable(TOO_LARGE)
        is_ods = _ODS_MANIFEST in archive.namelist()
        if any(part.flag_bits & 1 for part in archive.infolist()):
            raise Unusable(_LOCKED)
        if is_ods and b"encryption-data" in archive.read(_ODS_MANIFEST):
            raise Unusable(_LOCKED)
        return ".ods" if is_ods else ".xlsm" if Package(archive).book_parts("vbaProject") else ".xlsx"

    def _what_it_is_instead(self) -> str:
        start = self.content[:1000].removeprefix(b"\xef\xbb\xbf").lstrip()
        if not start:
            return "is empty. Check that it is the right file, and that it was saved."
        if start.startswith(b"<"):
            return f"is not a workbook, but HTML or XML under a workbook's name. {_SAVE_AGAIN}"
        return f"is not a workbook. If it is CSV, end its name in .csv. Otherwise: {_SAVE_AGAIN}"

    def _xls_sheets(self, wanted: Wanted) -> list[Sheet]:
        try:
            return list(xls.read_sheets(self.content, wanted))
        except Exception as error:  # xlrd has no error of its own for most damage
            is_locked = "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in self.content
            raise Unusable(_LOCKED if is_locked else f"is damaged, or is not a workbook. {_SAVE_AGAIN}") from None
