"""--out gives the user's own workbook back, and harms no other file."""

import os
import re
import stat
from datetime import date
from zipfile import ZipFile

import openpyxl
import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets import Result
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS
from captcha_pipeline_client.sheets.results_file import ResultsFile, results_suffix
from tests.sheets.workbooks import SAVED_BY_LIBREOFFICE, by_xlsxwriter, furnished, hashes, opened, repacked

FILED = Result("succeeded", "accepted", "00017", "", "2027-03-04 09:30:00 UTC")


def parts(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_everything_but_the_results_stays_as_it_was(tmp_path):
    jobs = opened(tmp_path / "jobs.xlsx", furnished(), sheet="Filings")
    ResultsFile(out := tmp_path / "out.xlsx", jobs).write({"R-1": FILED})
    before, after = parts(jobs.path), parts(out)
    assert [name for name in before if before[name] != after[name]] == ["xl/worksheets/sheet1.xml", "xl/workbook.xml"]
    assert hashes(opened(out, sheet="Filings")) == hashes(jobs)  # so the formulas still have their values

    book = openpyxl.load_workbook(out)
    sheet = book["Filings"]
    assert [[cell.value for cell in row[4:]] for row in sheet["1:2"]] == [
        [*RESULT_HEADINGS],
        [one or None for one in FILED],
    ]
    assert (sheet["D2"].value, sheet["E1"].font.b, sheet.freeze_panes) == ("=C2*2", True, "B2")
    assert (sheet.auto_filter.ref, sheet.data_validations.dataValidation[0].formula1) == ("A1:I3", "Lists!$A$1:$A$2")
    assert b"Filings!$A$1:$I$3" in after["xl/workbook.xml"]
    columns = [(one.min, one.max, one.hidden) for one in sheet.column_dimensions.values()]
    assert columns == [(2, 2, False), (5, 9, False), (10, 16_384, True)]


def test_a_table_takes_in_the_result_columns_so_that_sorting_keeps_them_with_their_rows(tmp_path):
    jobs = opened(tmp_path / "jobs.xlsx", furnished(as_table=True), sheet="Filings")
    ResultsFile(tmp_path / "a.xlsx", jobs).write({"R-1": FILED})
    ResultsFile(tmp_path / "b.xlsx", opened(tmp_path / "a.xlsx", sheet="Filings")).write({"R-2": Result("failed")})
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx")["Filings"]
    [table] = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names) == ("A1:I3", "A1:I3", [one.value for one in sheet[1]])
    assert [sheet["E2"].value, sheet["E3"].value] == ["succeeded", "failed"]


@pytest.mark.parametrize("name", ["office.xlsx", "office.ods", "office.xls"])
def test_results_and_corrections_read_back_from_each_kind_of_workbook(tmp_path, name):
    jobs = opened(tmp_path / name, (SAVED_BY_LIBREOFFICE / name).read_bytes(), hidden_rows="include")
    corrected = {
        "Name": " <a>  &\n'=1\t_x000D_",
        "Customer": "00099",
        "Amount": "1,234.75",
        "Due": "2027-05-06",
        "Took": "?",
    }
    out = tmp_path / f"out{results_suffix(jobs)}"
    ResultsFile(out, jobs).write({"1001": FILED}, {"007": jobs.cells_of("007") | corrected})
    again = opened(out, hidden_rows="skip")
    assert [(row.job_id, row.earlier) for row in again.rows()] == [("1001", FILED), ("007", None)]
    assert again.cells_of("007") == jobs.cells_of("007") | corrected
    assert again.entry("1001") == jobs.entry("1001")


def test_a_corrected_number_or_date_stays_one_unless_its_format_would_change_it(tmp_path):
    rows = [["job_id", "a", "b", "c", "d"], ["x", (1, "0.00"), (1, "0"), 1, (date(2027, 1, 1), "d/m/yy")]]
    jobs = opened(tmp_path / "jobs.xlsx", by_xlsxwriter(rows, date_1904=True), date_format="%d.%m.%Y")
    ResultsFile(out := tmp_path / "out.xlsx", jobs).write(
        {}, {"x": {"a": "2,5", "b": "2.5", "c": "007", "d": "06.05.2027"}}
    )
    *values, day = (cell.value for cell in openpyxl.load_workbook(out).active[2][1:5])
    assert (values, day.date()) == ([2.5, "2.5", "007"], date(2027, 5, 6))


def test_a_cell_that_a_posted_formula_reads_is_not_corrected_since_that_would_be_stale(tmp_path):
    jobs = opened(tmp_path / "jobs.xlsx", furnished(), sheet="Filings")
    with pytest.raises(UserError, match="cell D2: this cell has a formula"):
        ResultsFile(tmp_path / "out.xlsx", jobs).write({}, {"R-1": {"Amount": "5"}})
    assert [path.name for path in tmp_path.iterdir()] == ["jobs.xlsx"]
    ResultsFile(tmp_path / "out.xlsx", jobs).write({}, {"R-1": {"Kind": "credit"}})
    assert opened(tmp_path / "out.xlsx").cells_of("R-1") == {
        "job_id": "R-1",
        "Kind": "credit",
        "Amount": "10",
        "Double": "20",
    }


def test_a_workbook_with_macros_keeps_them_only_under_its_own_kind_of_name(tmp_path):
    (macros := tmp_path / "vbaProject.bin").write_bytes(b"macros")
    jobs = opened(
        tmp_path / "jobs.xlsm",
        by_xlsxwriter([["job_id"], ["a"]], finish=lambda book, _: book.add_vba_project(str(macros))),
    )
    for name, keeps_them in (("out.xlsm", True), ("out.xlsx", False)):
        ResultsFile(tmp_path / name, jobs).write({"a": FILED})
        written = parts(tmp_path / name)
        assert ("xl/vbaProject.bin" in written, b"macroEnabled" in written["[Content_Types].xml"]) == (keeps_them,) * 2
        assert next(opened(tmp_path / name).rows()).earlier == FILED


def test_markup_with_a_prefix_and_without_addresses_is_edited_too(tmp_path):
    def as_dotnet_writes_it(xml):
        xml = re.sub(rb' r="\w+"', b"", xml).replace(b"xmlns=", b"xmlns:x=")
        return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml)

    content = repacked(by_xlsxwriter([["job_id", "n"], ["a", 1]]), {"xl/worksheets/sheet1.xml": as_dotnet_writes_it})
    ResultsFile(out := tmp_path / "out.xlsx", opened(tmp_path / "jobs.xlsx", content)).write({"a": FILED})
    assert [cell.value for cell in openpyxl.load_workbook(out).active[2]][:3] == ["a", 1, "succeeded"]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_results_have_no_more_readers_than_the_job_file(tmp_path, name, mode):
    jobs = opened(tmp_path / "jobs.csv", "job_id\na\n")
    jobs.path.chmod(mode)
    umask = os.umask(0o022)
    try:
        ResultsFile(tmp_path / name, jobs).write({})
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == mode | 0o600


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_only_earlier_results_of_these_jobs_are_replaced(tmp_path, name):
    def write(ids, results):
        jobs = opened(tmp_path / "jobs.csv", "job_id,n\n" + "".join(f"{one},x\n" for one in ids))
        ResultsFile(tmp_path / name, jobs).write(results)

    write("abc", {"a": FILED, "b": Result("waiting")})
    write("ad", {"a": FILED})
    earlier = (tmp_path / name).read_bytes()
    for ids, words in (("de", "results of other jobs, such as a"), ("xy", "no results of these jobs")):
        with pytest.raises(UserError, match=words):
            write(ids, {})
    assert (tmp_path / name).read_bytes() == earlier
    for other in (b"job_id,n\na,x\n", by_xlsxwriter([["job_id", "n"], ["a", "x"]])):
        (tmp_path / name).write_bytes(other)
        with pytest.raises(UserError, match="no results of these jobs"):
            write("a", {})


def test_a_file_that_appears_during_the_run_is_not_replaced(tmp_path):
    out = ResultsFile(tmp_path / "out.csv", opened(tmp_path / "jobs.csv", "job_id\na\n"))
    out.path.write_text("someone's notes")
    with pytest.raises(UserError, match="left as it is"):
        out.write({})
    assert out.path.read_text() == "someone's notes"
