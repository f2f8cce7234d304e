from datetime import date
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets.results_file import ResultsFile
from captcha_pipeline_client.sheets.workbooks import workbook
from tests.sheets.odd_workbooks import with_parts_renamed
from tests.sheets.workbooks import (
    CLEAN_CSV,
    NUMBER_ROWS,
    NUMBERS,
    OFFICE,
    OFFICE_ROWS,
    PAGE,
    SAVED_BY_LIBREOFFICE,
    by_openpyxl,
    by_xlsxwriter,
    hashes,
    opened,
    repacked,
)

SAVED = {
    "openpyxl.xlsx": by_openpyxl(OFFICE_ROWS, **OFFICE),
    "xlsxwriter.xlsx": by_xlsxwriter(OFFICE_ROWS, **OFFICE),
    "dates from 1904.xlsx": by_xlsxwriter(OFFICE_ROWS, **OFFICE, date_1904=True),
    **{path.name: path.read_bytes() for path in sorted(SAVED_BY_LIBREOFFICE.iterdir())},
    "misnamed.xls": by_xlsxwriter(OFFICE_ROWS, **OFFICE),
}
TWO_JOBS = [["job_id", "n", "Notes"], ["a", 1], ["b", 2]]


@pytest.mark.parametrize("name", SAVED)
def test_a_workbook_gives_the_jobs_of_the_clean_csv_and_counts_its_hidden_rows(read, tmp_path, name):
    jobs = opened(tmp_path / name, SAVED[name], hidden_rows="include")
    assert hashes(jobs) == hashes(read(CLEAN_CSV, pageurl=PAGE))
    assert (jobs.sheet_name, jobs.notes) == ("Filings", ["Included: 1 hidden or filtered row (row 9)."])


def test_a_number_is_what_its_format_shows(read):
    jobs = read(by_xlsxwriter(NUMBER_ROWS), "jobs.xlsx", pageurl=PAGE)
    assert [job.fields["n"] for job in jobs] == [text for _, _, text in NUMBERS]


@pytest.mark.parametrize("name", ["office.xlsx", "office.xls", "office.ods"])
def test_date_format_is_for_dates_alone(read, name):
    fields = read(SAVED[name], name, pageurl=PAGE, date_format="%d/%m/%Y", hidden_rows="skip")[0].fields
    assert [fields[key] for key in ("Due", "Seen", "At", "Count")] == ["04/03/2027", "04/03/2027", "09:05", "3"]


@pytest.mark.parametrize("built_in", [14, 15, 31, 57, 71, 72, 81])
def test_a_date_in_a_format_that_the_file_only_numbers_is_no_serial_number(read, built_in):
    [job] = read(by_xlsxwriter([["job_id", "n"], ["a", (date(2027, 3, 4), built_in)]]), "jobs.xlsx", pageurl=PAGE)
    assert job.fields == {"n": "2027-03-04"}


def test_a_formula_is_its_saved_value(read):
    def add(book, sheet):
        sheet.write_formula("B2", "=400+20", book.add_format({"num_format": "00000"}), 420)
        sheet.write_formula("B3", '="x"', None, "x")
        sheet.data_validation("B2:B3", {"validate": "list", "source": ["x", "y"]})
        sheet.add_sparkline("C3", {"range": "B2:B3"})

    jobs = read(by_xlsxwriter(TWO_JOBS, finish=add), "jobs.xlsx", pageurl=PAGE)
    assert [job.fields for job in jobs] == [{"n": "00420"}, {"n": "x"}]


def with_cell(value, code=None):
    return by_xlsxwriter([*TWO_JOBS[:2], ["b", (value, code)]])


def with_formula(*saved):
    return by_xlsxwriter(TWO_JOBS, finish=lambda _, sheet: sheet.write_formula("B3", "=A1", None, *saved))


@pytest.mark.parametrize(
    ("content", "cell", "words"),
    [
        (with_formula("#N/A"), "B3", "shows the error #N/A"),
        (with_formula(), "B3", "no saved value"),
        (by_openpyxl(TWO_JOBS, finish=lambda _, sheet: sheet.cell(3, 2, "=A1")), "B3", "no saved value"),
        (with_cell(4111111111111111), "B3", "15 digits"),
        (with_cell(0.5, "# ?/?"), "B3", "format that is not read"),
        (with_cell(0, "yyyy-mm-dd"), "B3", "formatted as a date"),
        (with_cell(-3, "yyyy-mm-dd"), "B3", "formatted as a date"),
        (with_cell(20270304, "yyyy-mm-dd"), "B3", "formatted as a date"),
        (by_xlsxwriter([*TWO_JOBS[:2], ["b"]], merged=["B2:B3"]), "B2", "merged with those below"),
        (by_xlsxwriter([*TWO_JOBS, ["Checked by accounts"]]), "A4", "looks like a note"),
        (by_xlsxwriter([*TWO_JOBS, ["Total", 3]]), "A4", "totals"),
        (by_xlsxwriter([*TWO_JOBS, [None, 4]]), "A4", "job_id: is required"),
        (by_xlsxwriter([*TWO_JOBS, ["c", 3, None, "x"]]), "D4", "no heading"),
        (by_xlsxwriter([*TWO_JOBS, ["a", 3]]), "A4", "also on row 2"),
        (by_xlsxwriter([["c", 0], *TWO_JOBS]), "A1", "above the header on row 2"),
        (by_xlsxwriter([["job_id", "n", "n"]]), "C1", "repeats column B"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_cell_is_refused_with_its_address(refusal, content, cell, words):
    [error] = refusal(content, "jobs.xlsx", pageurl=PAGE).splitlines()
    assert error.startswith(f'jobs.xlsx, sheet "Filings", cell {cell}: ')
    assert words in error


def test_an_error_in_a_column_that_is_left_out_stops_nothing(read):
    assert [job.fields for job in read(with_formula("#REF!"), "jobs.xlsx", pageurl=PAGE, ignore=["n"])] == [{}, {}]


def test_a_hidden_column_is_named(tmp_path):
    def hide(_, sheet):
        sheet.set_column("B:B", options={"hidden": True})

    (tmp_path / "jobs.xlsx").write_bytes(by_xlsxwriter(TWO_JOBS, finish=hide))
    assert opened(tmp_path / "jobs.xlsx").notes[0].startswith('1 hidden column ("n")')


def test_a_sheet_must_be_named_only_if_several_that_are_visible_hold_data(read, refusal):
    def more_sheets(hidden):
        def add(book, _):
            book.add_worksheet("Empty").write_blank("A1", None, book.add_format({"bold": True}))
            book.add_worksheet("Read me").write_column("A1", ["Fill in a row for each filing.", "Ask accounts."])
            (other := book.add_worksheet("May")).write_column("A1", ["job_id", "m"])
            if hidden:
                other.hide()

        return by_xlsxwriter(TWO_JOBS, finish=add)

    assert len(read(more_sheets(hidden=True), "jobs.xlsx", pageurl=PAGE)) == 2
    assert read(more_sheets(hidden=True), "jobs.xlsx", pageurl=PAGE, sheet="may")[0].job_id == "m"
    assert '"Filings", "May". Choose one with --sheet' in refusal(more_sheets(hidden=False), "jobs.xlsx")
    assert '"Read me", "May" (hidden).' in refusal(more_sheets(hidden=True), "jobs.xlsx", sheet="June")


PLAIN = by_xlsxwriter([["job_id", "n"], ["a", "x_x000D_y\r\nz"]])
SHEET, BOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"
FILTER = b"""<autoFilter ref="A1:B2">
<filterColumn colId="1"><customFilters><customFilter val="x"/></customFilters></filterColumn></autoFilter>"""


def in_xlsx(part, old, new):
    assert old in ZipFile(BytesIO(PLAIN)).read(part)
    return repacked(PLAIN, {part: lambda xml: xml.replace(old, new)})


def as_strict(xml):
    return xml.replace(b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main")


ODD_BUT_SOUND = {
    "a part in another case": with_parts_renamed(PLAIN, lambda name: name.replace("sharedS", "SharedS")),
    "backslashes": with_parts_renamed(PLAIN, lambda name: name.replace("/", "\\")),
    "no styles": with_parts_renamed(PLAIN, lambda name: None if "styles" in name else name),
    "state show": in_xlsx(BOOK, b"<sheet ", b'<sheet state="show" '),
    "a dimension of rows": in_xlsx(SHEET, b'ref="A1:B2"', b'ref="1:4"'),
    "a dimension that is too small": in_xlsx(SHEET, b'ref="A1:B2"', b'ref="A1"'),
    "an odd font": in_xlsx("xl/styles.xml", b'family val="2"', b'family val="34"'),
    "a text filter": in_xlsx(SHEET, b"</sheetData>", b"</sheetData>" + FILTER),
    "strict": repacked(PLAIN, dict.fromkeys([SHEET, BOOK, "xl/styles.xml", "xl/sharedStrings.xml"], as_strict)),
    "inline texts": by_xlsxwriter([["job_id", "n"], ["a", "x_x000D_y\r\nz"]], constant_memory=True),
}


@pytest.mark.parametrize("oddity", ODD_BUT_SOUND)
def test_a_workbook_that_a_spreadsheet_opens_is_read_and_given_back(tmp_path, oddity):
    jobs = opened(tmp_path / "jobs.xlsx", ODD_BUT_SOUND[oddity])
    ResultsFile(out := tmp_path / "out.xlsx", jobs).write({"a": ("succeeded",)})
    assert [job.fields for job in jobs] == [job.fields for job in opened(out)] == [{"n": "x_x000D_y\nz"}]


def in_ods(old, new, part="content.xml"):
    return repacked(SAVED["office.ods"], {part: lambda xml: xml.replace(old, new, 1)})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "has a password"),
        (in_ods(b"</manifest:m", b"<manifest:encryption-data/></manifest:m", "META-INF/manifest.xml"), "a password"),
        (by_xlsxwriter(TWO_JOBS, finish=lambda _, sheet: sheet.write("XFD1048576", 1)), "limit of 10,000,000 cells"),
        (in_ods(b"<table:table-row ", b'<table:table-row table:number-rows-repeated="999999999" '), "10,000,000"),
        (b"<html><table>", "is not a workbook, but HTML"),
        (SAVED["office.xls"][:3000], "is damaged"),
        (SAVED["office.xlsx"][:3000], "is damaged"),
        (with_parts_renamed(PLAIN, lambda name: None if name == SHEET else name), f"lacks its part {SHEET}"),
        (in_xlsx(SHEET, b"</sheetData>", b""), "its XML is broken"),
        (in_xlsx("_rels/.rels", b"workbook.xml", b"workbook.bin"), "binary workbook"),
        (b"job_id,n\n", "end its name in .csv"),
        (by_xlsxwriter([]), "holds no jobs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_workbook_that_cannot_be_read_is_refused_as_a_whole(refusal, content, words):
    assert words in refusal(content, "jobs.xlsx")


def test_a_workbook_that_would_unpack_past_the_limit_is_not_unpacked(refusal):
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = workbook.MAX_UNPACKED_BYTES + 1
    assert "unpacks to more than the limit of 256 MiB" in refusal(content.getvalue(), "jobs.xlsx")


def test_a_long_text_counts_toward_that_limit_in_each_cell_that_repeats_it(read, refusal):
    def workbook(notes):
        book = xlsxwriter.Workbook(content := BytesIO())
        sheet = book.add_worksheet()
        for row, note in enumerate(["note", *notes]):
            sheet.write_row(row, 0, [f"job-{row}" if row else "job_id", note])
        book.close()
        return content.getvalue()

    long, options = "x" * 32_000, {"name": "jobs.xlsx", "pageurl": "https://app.example.test/contact"}
    assert len(read(workbook([long] + ["short"] * 8999), **options)) == 9000
    assert "unpacks to more than the limit of 256 MiB" in refusal(workbook([long] * 9000), **options)


PARTS = [("office.ods", "content.xml")] + [
    ("office.xlsx", f"xl/{part}.xml") for part in ("workbook", "styles", "sharedStrings", "worksheets/sheet1")
]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(where=st.sampled_from(PARTS), at=st.floats(0, 1), damage=st.text('09-.A"<', max_size=3))
def test_a_damaged_workbook_gives_jobs_or_an_error_that_names_it(tmp_path_factory, where, at, damage):
    def spoil(xml):
        start = xml.find(b'="', int(at * len(xml))) + 2
        return xml[:start] + damage.encode() + xml[start + 1 :]

    name, part = where
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(repacked(SAVED[name], {part: spoil}))
    try:
        jobs, error = list(opened(path, hidden_rows="include")), ""
    except UserError as refused:
        jobs, error = [], str(refused)
    assert jobs or error.startswith(str(path))
