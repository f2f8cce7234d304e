"""Workbooks to and from a real LibreOffice. As a program, it saves the samples of tests/sheets again."""

import csv
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.operations.job_queries import JobSummary
from captcha_pipeline_client.job_export import COLUMNS, csv_lines
from captcha_pipeline_client.sheets import Result
from captcha_pipeline_client.sheets.results_file import ResultsFile, results_suffix
from tests.sheets import cells, workbooks
from tests.sheets.workbooks import (
    CLEAN_CSV,
    NUMBER_ROWS,
    NUMBERS,
    OFFICE,
    OFFICE_ROWS,
    by_openpyxl,
    furnished,
    hashes,
    opened,
    with_cells,
)

AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true"
FAILED = Result("failed", "post_invalid", "", "=1+1")
WORDS = ["=1+1", "x;=1+1", 'x;"=1+1', "x\n=1+1", "x; =1+1", "x,=1+1"]


def convert(path, to, *flags):
    if not shutil.which("soffice"):
        pytest.fail("Install LibreOffice: apt-get install libreoffice-calc")
    folder = path.parent / f"from-{path.name}"
    worker = os.environ.get("PYTEST_XDIST_WORKER", "")  # two at once cannot share a profile
    profile = f"-env:UserInstallation={Path(tempfile.gettempdir(), f'captcha-pipeline-libreoffice{worker}').as_uri()}"
    line = ["soffice", profile, "--headless", *flags, "--convert-to", to, "--outdir", folder, path]
    subprocess.run(line, check=True, capture_output=True, timeout=150)
    return folder / path.with_suffix(f".{to.partition(':')[0]}").name


def written(path, content):
    path.write_bytes(content)
    return path


def office_workbook(folder):
    def add_formulas(book, sheet):
        sheet["E5"], sheet["C9"] = "=1+2", '="東"&"京"'
        sheet["M9"], sheet["H1"] = '=IF(E5>0,"","x")', "=1/0"

    return written(folder / "office.xlsx", by_openpyxl(OFFICE_ROWS, **OFFICE, finish=add_formulas))


def shown(path):
    with convert(path, AS_SHOWN).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_what_it_saves_gives_the_clean_jobs_and_results_that_show_the_same(tmp_path, suffix):
    clean = hashes(opened(tmp_path / "clean.csv", CLEAN_CSV))
    saved = convert(office_workbook(tmp_path), suffix)
    jobs = opened(saved, hidden_rows="include")
    assert hashes(jobs) == clean

    ResultsFile(out := tmp_path / f"out{results_suffix(jobs)}", jobs).write({"007": FAILED})
    rows = shown(out)
    # It shows the truth values of an .xls that it has saved as 1 and 0, so that one is held against the .xlsx.
    before = convert(office_workbook(tmp_path), "xlsx") if suffix == "xls" else saved
    assert [row[:-5] for row in rows] == shown(before)
    assert rows[7][-5:] == list(FAILED)
    assert hashes(opened(convert(out, suffix), hidden_rows="include")) == clean


@pytest.mark.parametrize(("suffix", "as_table"), [("xlsx", False), ("xlsx", True), ("ods", False)])
def test_it_finds_the_users_own_workbook_in_the_results(tmp_path, suffix, as_table):
    own = written(tmp_path / "own.xlsx", furnished(as_table))
    jobs = opened(convert(own, "ods") if suffix == "ods" else own)
    ResultsFile(out := tmp_path / f"out.{suffix}", jobs).write({"R-1": FAILED}, {"R-2": {"Kind": "invoice"}})
    book = openpyxl.load_workbook(convert(out, "xlsx"))
    sheet = book["Filings"]
    assert [cell.value or "" for cell in sheet[2]] == ["R-1", "invoice", 10, "=C2*2", *FAILED]
    assert (sheet["B3"].value, sheet["I1"].value, sheet["I1"].fill.fgColor.rgb) == (
        "invoice",
        "result.filed_at",
        "FFFFFF00",
    )
    assert (next(iter(sheet.tables.values())) if as_table else sheet.auto_filter).ref == "A1:I3"
    assert (sheet.data_validations.count, sheet["B2"].comment.text, len(book["Lists"]._charts)) == (
        1,
        "Ask accounts",
        1,
    )
    assert (round(sheet.column_dimensions["B"].width), sheet.column_dimensions["E"].hidden) == (31, False)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_the_awkward_cells_read_the_same_once_it_has_saved_them(tmp_path, suffix):
    """Less the built-in formats, which it translates, and the bare letters that it does not take for text."""
    cases = [*cells.NUMBERS, *cells.DATES, *cells.MONTHS, *cells.TEXTS]
    cases = [case for case in cases if isinstance(case[1], str) and not case[1].endswith(("CHF", "days"))]
    jobs = opened(convert(written(tmp_path / "cells.xlsx", with_cells([case[:2] for case in cases])), suffix))
    assert [(job.fields["n"], job.plain_fields.get("n", job.fields["n"])) for job in jobs] == [
        (case[2], case[-1]) for case in cases
    ]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_its_sum_formulas_mark_totals(tmp_path, suffix):
    rows = [["job_id", "n"], ["a", 1], ["b", 2], ["c"], ["d", 9]]
    path = written(tmp_path / "sums.xlsx", by_openpyxl(rows, finish=lambda _, sheet: sheet.cell(4, 2, "=SUM(B2:B3)")))
    with pytest.raises(UserError, match="cell A4: this row has a formula that adds up"):
        opened(convert(path, suffix))


def test_the_table_of_number_formats_is_what_it_shows(tmp_path):
    path = written(tmp_path / "numbers.xlsx", by_openpyxl(NUMBER_ROWS))
    differing = [code for row, (_, code, text) in zip(shown(path)[1:], NUMBERS, strict=True) if row[1].strip() != text]
    assert differing == ["0.00E+00", "0.0E+00"]  # we give every digit
    for suffix in ("xls", "ods"):
        jobs = opened(convert(path, suffix))
        assert [job.fields["n"] for job in jobs] == [text for _, _, text in NUMBERS]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_an_error_that_it_calculated_is_refused(tmp_path, suffix):
    rows = [["job_id", "n"], ["a"]]
    path = written(tmp_path / "error.xlsx", by_openpyxl(rows, finish=lambda _, sheet: sheet.cell(2, 2, "=1/0")))
    with pytest.raises(UserError, match="cell B2: this cell shows the error #DIV/0!"):
        opened(convert(path, suffix))


@pytest.mark.parametrize("separator", ",;")
def test_it_finds_no_formula_in_our_csv_however_it_splits(tmp_path, separator):
    blank = dict.fromkeys(COLUMNS)
    export = "".join(csv_lines(JobSummary.model_construct(**blank | {"receipt": words}) for words in WORDS))
    sheet = "job_id\n" + "".join(f"{index}\n" for index in range(len(WORDS)))
    jobs = opened(tmp_path / "jobs.csv", sheet)
    ResultsFile(tmp_path / "out.csv", jobs).write({str(at): ("failed", "", "", one) for at, one in enumerate(WORDS)})
    files = {
        written(tmp_path / "unescaped.csv", b"a,x;=1+1\nb,=1+1\n"): True,
        written(tmp_path / "results.csv", export.encode()): False,
        tmp_path / "out.csv": False,
    }
    for path, has_a_formula in files.items():
        saved = convert(path, "fods", f"--infilter=CSV:{ord(separator)},34,76")
        assert ("table:formula" in saved.read_text()) is has_a_formula


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("xlsx", "xls", "ods"):
            shutil.copy(convert(office_workbook(Path(scratch)), kind), workbooks.SAVED_BY_LIBREOFFICE)
