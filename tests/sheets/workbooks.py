"""An office's workbook, written by two libraries, and the clean CSV that says the same."""

from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import xlsxwriter

from captcha_pipeline_client.sheets import JobFile, SheetMapping

PAGE = "https://app.example.test/contact"
SAVED_BY_LIBREOFFICE = Path(__file__).with_name("libreoffice")  # by python -m tests.real.test_libreoffice
HEADER = ["job_id", "Name", "Customer", "Count", "Amount", "Share", "Due", "Seen", "At", "Took", "Agreed", "Text"]
_FORMATS = [None, None, "00000", None, "#,##0.00", "0.0%", "dd.mm.yyyy", "d mmm yy h:mm", "h:mm", "[h]:mm", None, None]
_ROWS = [
    [1001, "Zoë", 420, 3.0, 1234.5, 0.125, date(2027, 3, 4), datetime(2027, 3, 4, 9, 30), time(9, 5)],  # noqa: DTZ001
    ["007", "=1+1", 7, 0.1 + 0.2, -0.005, 1, datetime(2027, 12, 31, 18), date(2027, 1, 2), time(0)],  # noqa: DTZ001
    ["F-3", "東京", None, 123456789012345],
]
_ROWS[0] += [timedelta(hours=36), True, 'Two  boxes,\none "damaged"']
_ROWS[1] += [None, False, "+49 30 1234"]
CLEAN_CSV = f"""{",".join(HEADER)}
1001,Zoë,00420,3,"1,234.50",12.5%,2027-03-04,2027-03-04T09:30:00,09:05,36:00,TRUE,"Two  boxes,
one ""damaged\"""
007,=1+1,00007,0.3,-0.01,100.0%,2027-12-31,2027-01-02T00:00:00,00:00,,FALSE,+49 30 1234
F-3,東京,,123456789012345,,,,,,,,
"""
# A margin, two rows of titles, an empty row, and a subtitle among the jobs. The last job's row is hidden.
OFFICE_ROWS = [
    [None, "Filings for March"],
    [None, "Prepared by", "Accounts"],
    [],
    [None, *HEADER],
    [None, *zip(_ROWS[0], _FORMATS, strict=False)],
    [],
    [None, "Second half"],
    *([None, *zip(row, _FORMATS, strict=False)] for row in _ROWS[1:]),
]
OFFICE = {"merged": ["B1:F1", "B7:D7"], "hidden": [8]}


def opened(path, content=None, **keys):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return JobFile(path, SheetMapping(**{"pageurl": PAGE} | keys))


def hashes(jobs):
    return [(job.job_id, job.content_hash) for job in jobs]


def _cells(rows):
    """A cell is a value, or a value and its format."""
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            value, code = cell if isinstance(cell, tuple) else (cell, None)
            if value is not None:
                yield row, column, value, code


def by_xlsxwriter(rows, merged=(), hidden=(), finish=lambda book, sheet: None, **options):
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_formulas": False, "strings_to_urls": False, **options}) as book:
        sheet = book.add_worksheet("Filings")
        for area in merged:
            sheet.merge_range(area, None)
        for row in hidden:
            sheet.set_row(row, options={"hidden": True})
        for row, column, value, code in _cells(rows):
            sheet.write(row, column, value, code and book.add_format({"num_format": code}))
        finish(book, sheet)
    return content.getvalue()


def by_openpyxl(rows, merged=(), hidden=(), finish=lambda book, sheet: None):
    book, content = openpyxl.Workbook(), BytesIO()
    sheet = book.active
    sheet.title = "Filings"
    for row, column, value, code in _cells(rows):
        cell = sheet.cell(row + 1, column + 1, value)
        cell.number_format = code or cell.number_format
        cell.data_type = "s" if isinstance(value, str) else cell.data_type
    for area in merged:
        sheet.merge_cells(area)
    for row in hidden:
        sheet.row_dimensions[row + 1].hidden = True
    finish(book, sheet)
    book.save(content)
    return content.getvalue()


def with_cells(cells, **options):
    """A job for each (value, format), with that cell in the column n."""
    return by_xlsxwriter([["job_id", "n"], *([f"r{index}", cell] for index, cell in enumerate(cells))], **options)


def furnished(as_table=False):
    """With what an office adds to a sheet: a filter, a drop-down from another sheet, a chart and a comment."""
    header = ["job_id", "Kind", "Amount", "Double"]

    def furnish(book, sheet):
        sheet.write_row(0, 0, header, style := book.add_format({"bold": True, "bg_color": "#FFFF00"}))
        for line, amount in ((2, 10), (3, 25)):
            sheet.write_formula(f"D{line}", f"=C{line}*2", None, amount * 2)
        if as_table:
            sheet.add_table("A1:D3", {"columns": [{"header": heading, "header_format": style} for heading in header]})
        else:
            sheet.autofilter("A1:D3")
        sheet.freeze_panes(1, 1)
        sheet.set_column("B:B", 30)
        sheet.set_column("F:XFD", options={"hidden": True})
        sheet.data_validation("B2:B3", {"validate": "list", "source": "=Lists!$A$1:$A$2"})
        sheet.write_comment("B2", "Ask accounts")
        (lists := book.add_worksheet("Lists")).write_column("A1", ["invoice", "credit"])
        (chart := book.add_chart({"type": "bar"})).add_series({"values": "=Filings!$C$2:$C$3"})
        lists.insert_chart("C1", chart)

    return by_xlsxwriter([header, ["R-1", "invoice", 10], ["R-2", "credit", 25]], finish=furnish)


def repacked(content, changes):
    """`changes` holds, by a part's name, a function of that part's bytes."""
    packed = BytesIO()
    with ZipFile(BytesIO(content)) as old, ZipFile(packed, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name, bytes)(old.read(name)))
    return packed.getvalue()


# Each text is what LibreOffice shows too, less the space that only aligns, and exponents.
NUMBERS = [
    (420, "00000", "00420"),
    (1234567, "00000", "1234567"),
    (5.0, None, "5"),
    (1e-7, None, "0.0000001"),
    (12.5, "@", "12.5"),
    (2.5, "0", "3"),
    (1.005, "0.00", "1.01"),
    (0.5, "#.##", ".5"),
    (0, "#,##0", "0"),
    (-1234567.891, "#,##0.00", "-1,234,567.89"),
    (1234567, '#,##0.0,,"M"', "1.2M"),
    (0.07, "0%", "7%"),
    (12345.678, "0.00E+00", "12345.678"),
    (0.00099999, "0.0E+00", "0.00099999"),
    (-5, "0.00;[Red](0.00)", "(5.00)"),
    (0, '0;-0;"none"', "none"),
    (-3, '"$"#,##0.00', "-$3.00"),
    (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
    (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,234.50"),
    (12345678, "000\\-00\\-0000", "012-34-5678"),
    (5551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-1234"),
    (2125551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(212) 555-1234"),
    (42, '"INV-"0000', "INV-0042"),
    (3, '0 "days"', "3 days"),
    (7.5, 'General" kg"', "7.5 kg"),
    ("abc", '"No. "@', "No. abc"),
]
NUMBER_ROWS = [["job_id", "n"], *([index, (value, code)] for index, (value, code, _) in enumerate(NUMBERS))]
