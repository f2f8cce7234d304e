"""Workbooks to and from a real LibreOffice. As a program, it saves the samples of tests/sheets again."""

import csv
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_cli.output.printing import print_csv
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_client.sheets.results_file import ResultsFile
from tests.sheets import workbooks
from tests.sheets.workbooks import CLEAN_CSV, NUMBER_ROWS, NUMBERS, OFFICE, OFFICE_ROWS, PAGE, by_openpyxl

AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true"
WORDS = ["=1+1", "x;=1+1", 'x;"=1+1', "x\n=1+1", "x; =1+1", "x,=1+1"]


def convert(path, to, *flags):
    if not shutil.which("soffice"):
        pytest.fail("Install LibreOffice: apt-get install libreoffice-calc")
    folder = path.parent / f"from-{path.name}"
    profile = f"-env:UserInstallation={Path(tempfile.gettempdir(), 'captcha-pipeline-libreoffice').as_uri()}"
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
    clean = list(JobFile(written(tmp_path / "clean.csv", CLEAN_CSV.encode()), pageurl=PAGE).entries())
    saved = convert(office_workbook(tmp_path), suffix)
    jobs = JobFile(saved, pageurl=PAGE, keep_rows=True)
    assert list(jobs.entries()) == clean

    ResultsFile(out := tmp_path / "out.xlsx", jobs).write({"007": ("failed", "post_invalid", "", "=1+1")})
    rows = shown(out)
    # It shows the truth values of an .xls that it has saved as 1 and 0, so that one is held against the .xlsx.
    before = convert(office_workbook(tmp_path), "xlsx") if suffix == "xls" else saved
    assert [row[:-4] for row in rows] == shown(before)
    assert rows[7][-4:] == ["failed", "post_invalid", "", "=1+1"]
    assert list(JobFile(convert(out, suffix), pageurl=PAGE).entries()) == clean


def test_the_table_of_number_formats_is_what_it_shows(tmp_path):
    path = written(tmp_path / "numbers.xlsx", by_openpyxl(NUMBER_ROWS))
    assert [row[1].strip() for row in shown(path)[1:]] == [text for _, _, text in NUMBERS]
    for suffix in ("xls", "ods"):
        jobs = JobFile(convert(path, suffix), pageurl=PAGE)
        assert [job.fields["n"] for job in jobs] == [text for _, _, text in NUMBERS]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_an_error_that_it_calculated_is_refused(tmp_path, suffix):
    rows = [["job_id", "n"], ["a"]]
    path = written(tmp_path / "error.xlsx", by_openpyxl(rows, finish=lambda _, sheet: sheet.cell(2, 2, "=1/0")))
    with pytest.raises(UserError, match="cell B2: this cell shows the error #DIV/0!"):
        JobFile(convert(path, suffix), pageurl=PAGE)


@pytest.mark.parametrize("separator", ",;")
def test_it_finds_no_formula_in_our_csv_however_it_splits(tmp_path, capsys, separator):
    print_csv([{"job_id": "a", "receipt": words} for words in WORDS], ["job_id", "receipt"])
    sheet = "job_id\n" + "".join(f"{index}\n" for index in range(len(WORDS)))
    jobs = JobFile(written(tmp_path / "jobs.csv", sheet.encode()), pageurl=PAGE, keep_rows=True)
    ResultsFile(tmp_path / "out.csv", jobs).write({str(at): ("failed", "", "", one) for at, one in enumerate(WORDS)})
    files = {
        written(tmp_path / "unescaped.csv", b"a,x;=1+1\nb,=1+1\n"): True,
        written(tmp_path / "results.csv", capsys.readouterr().out.encode()): False,
        tmp_path / "out.csv": False,
    }
    for path, has_a_formula in files.items():
        opened = convert(path, "fods", f"--infilter=CSV:{ord(separator)},34,76")
        assert ("table:formula" in opened.read_text()) is has_a_formula


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("xlsx", "xls", "ods"):
            shutil.copy(convert(office_workbook(Path(scratch)), kind), workbooks.SAVED_BY_LIBREOFFICE)
