"""--out."""

import csv
import errno
import io
import os
import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets import Result
from captcha_pipeline_client.sheets.formulas import escape_formulas
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS
from captcha_pipeline_client.sheets.results_file import ResultsFile
from tests.sheets.workbooks import CLEAN_CSV, OFFICE, OFFICE_ROWS, SAVED_BY_LIBREOFFICE, by_openpyxl, hashes, opened

RESULTS = {
    "1001": Result("succeeded", "accepted", "00017", "", "2027-03-04 09:30:00 UTC"),
    "007": Result("failed", "post_invalid", "", "=1+1;@A1"),
}


def with_results(jobs, path, results=RESULTS):
    ResultsFile(path, jobs).write(results)
    return path


def test_a_workbook_keeps_its_name_rows_columns_and_formats(tmp_path):
    jobs = opened(tmp_path / "jobs.xlsx", by_openpyxl(OFFICE_ROWS, **OFFICE), ignore=["Text"], hidden_rows="skip")
    before, after = (
        openpyxl.load_workbook(path).active for path in (jobs.path, with_results(jobs, tmp_path / "o.xlsx"))
    )

    def cells(sheet):
        filled = (cell for row in sheet.iter_rows(max_col=13) for cell in row if cell.value is not None)
        return {cell.coordinate: (cell.value, cell.data_type != "s" and cell.number_format) for cell in filled}

    assert (after.title, after.merged_cells, cells(after)) == ("Filings", before.merged_cells, cells(before))
    added = [[cell.value for cell in after[line][13:]] for line in (4, 5, 8)]
    assert added == [[*RESULT_HEADINGS], *([text or None for text in row] for row in RESULTS.values())]
    assert after["Q8"].data_type == "s"


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
@pytest.mark.parametrize("name", ["office.xlsx", "office.xls", "office.ods", "clean.csv"])
def test_results_give_the_same_jobs_again_and_their_columns_are_not_repeated(tmp_path, name, suffix):
    content = CLEAN_CSV if name == "clean.csv" else (SAVED_BY_LIBREOFFICE / name).read_bytes()
    jobs = first = opened(tmp_path / name, content, date_format="%d.%m.%Y", hidden_rows="include")
    for out in (f"second{suffix}", "third.csv", "fourth.xlsx"):
        jobs = opened(with_results(jobs, tmp_path / out), date_format="%d.%m.%Y", hidden_rows="include")
        assert hashes(jobs) == hashes(first)
        assert jobs.table.columns.headings == [*first.table.columns.headings, *RESULT_HEADINGS]


def test_csv_keeps_its_separator_encoding_title_and_empty_rows(tmp_path):
    sheet = "sep=;\nMärz\njob_id;sum\n1001;-1,5\n\n007;Zoë\n007;Zoë\n".encode("cp1252")
    out = with_results(opened(tmp_path / "jobs.csv", sheet, encoding="cp1252"), tmp_path / "out.csv")
    assert out.read_text("cp1252").splitlines() == [
        "März;;;;;;",
        "job_id;sum;" + ";".join(RESULT_HEADINGS),
        "1001;-1,5;succeeded;accepted;00017;;2027-03-04 09:30:00 UTC",
        "",
        *["007;Zoë;failed;post_invalid;;\"'=1+1;'@A1\";"] * 2,
    ]


TEXT = st.lists(st.sampled_from([*"=+-@;,'\"\t\n x\x01", "<r>", "_x000D_"]), max_size=6).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(texts=st.lists(TEXT, min_size=10, max_size=20), separator=st.sampled_from(",;"))
def test_any_text_comes_back_as_it_was_and_starts_no_formula_however_it_is_split(tmp_path_factory, texts, separator):
    folder, sheet = tmp_path_factory.mktemp("texts"), io.StringIO()
    texts = [*texts, "<r><t>x</t></r>", "'=1", "a,'=1"]
    csv.writer(sheet, delimiter=separator).writerows([("job_id", "text"), *enumerate(texts)])
    jobs = opened(folder / "texts.csv", sheet.getvalue())
    results = {str(index): ("failed", "post_invalid", text, text) for index, text in enumerate(texts)}
    for name in ("texts.xlsx", "texts-2.csv"):
        assert list(opened(with_results(jobs, folder / name, results)).entries()) == list(jobs.entries())
    for guess in ",;\t":
        with (folder / "texts-2.csv").open(encoding="utf-8-sig", newline="") as written:
            cells = [cell for row in csv.reader(written, delimiter=guess) for cell in row]
        assert [cell for cell in cells if re.match(" *[=+@-]", cell)] == []


def test_a_receipt_is_escaped_after_a_semicolon_and_ordinary_text_is_not():
    assert [escape_formulas(text) for text in ("x;=1+1", "a-1; b, -2")] == ["x;'=1+1", "a-1; b, -2"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("jobs.csv", "never overwritten"),
        ("link.csv", "never overwritten"),
        ("out.ods", "End --out in .csv or .xlsx"),
        ("absent/out.csv", "cannot be written"),
        ("out.xlsx", "could not hold so long a cell"),
    ],
)
def test_results_that_could_not_be_written_are_refused_at_once(tmp_path, name, words):
    jobs = opened(tmp_path / "jobs.csv", f"job_id,text\na,{'x' * 40_000}\n")
    (tmp_path / "link.csv").symlink_to(jobs.path)
    with pytest.raises(UserError, match=words):
        ResultsFile(tmp_path / name, jobs)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_full_disk_leaves_the_earlier_results_and_no_other_file(tmp_path, monkeypatch, name):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    jobs = opened(tmp_path / "jobs.csv", CLEAN_CSV)
    earlier = with_results(jobs, tmp_path / name, {}).read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        with_results(jobs, tmp_path / name)
    assert ((tmp_path / name).read_bytes(), {path.name for path in tmp_path.iterdir()}) == (
        earlier,
        {"jobs.csv", name},
    )


def test_corrections_in_a_results_file_are_not_overwritten_from_the_older_job_file(tmp_path):
    jobs = opened(tmp_path / "jobs.csv", b"job_id,name\n1001,Ada\n007,Bo\n", pageurl="https://a.example.test/")
    os.utime(jobs.path, (0, 0))
    out = with_results(jobs, with_results(jobs, tmp_path / "out.csv"))
    out.write_text(out.read_text().replace("Bo", "Bob"))
    with pytest.raises(UserError, match="differs from it in line 3"):
        with_results(jobs, out)
    assert "Bob" in out.read_text()
