"""Rows that are no jobs, and what a row tells the plan."""

import pytest

from captcha_pipeline_client.sheets import HiddenRows, Result
from captcha_pipeline_client.sheets.results_file import ResultsFile
from tests.sheets.workbooks import PAGE, by_xlsxwriter, opened

TWO_JOBS = "job_id;name;amount\nR-1;Ada;10\nR-2;Bo;20\n"
ROWS = [["job_id", "name", "amount"], ["R-1", "Ada", 10], ["R-2", "Bo", 20]]


def ids(jobs):
    return [job.job_id for job in jobs]


@pytest.mark.parametrize(
    "sheet",
    [
        TWO_JOBS + "Ergebnis;;30",
        TWO_JOBS + "Kokku;;30",
        TWO_JOBS + "Kokku;2 rida;30",
        TWO_JOBS + "Kokku 2027;;30",
        TWO_JOBS + "R-3;Summe;30",
        TWO_JOBS + "R-3;Cy;5\nR-4;Kokku;35",
        TWO_JOBS + "合計;;99",
        "job_id;amount\na;10\nb;20\nKokku;30",
        "job_id;name;amount\nR-1;Ada;10\nKokku;;10",
        "job_id;name;amount\na;Ada;1.795,50 €\nb;Bo;-0,25 €\nKokku;;1.795,25 €",
        "job_id;name;amount\na;Ada;1,795\nb;Bo;300\nKokku;;2,095",
        "job_id;name;amount\na;Ada;3.33\nb;Bo;3.33\nKokku;;6.67",
        "job_id;name;hours\na;Ada;07:30\nb;Bo;20:45\nKokku;;28:15",
    ],
    ids=lambda sheet: sheet.splitlines()[-1],
)
def test_a_last_row_of_totals_stops_the_file_in_any_language(refusal, sheet):
    [error] = refusal(sheet, pageurl=PAGE).splitlines()
    assert error.startswith(f"jobs.csv, line {len(sheet.splitlines())}, column 1: ")
    assert "totals" in error


def test_a_subtotal_among_the_jobs_stops_the_file(refusal):
    sheet = TWO_JOBS + "Nord Ergebnis;;30\nR-3;Cy;1\nR-4;Di;4\nSüd Ergebnis;;5\nR-5;Ed;2\n"
    assert [error.split(",")[1] for error in refusal(sheet, pageurl=PAGE).splitlines()] == [" line 4", " line 7"]


@pytest.mark.parametrize("rest", ["R-3;Cy;30", "R-3;;31", "R-3;;30\nR-4;Di;1"])
def test_a_job_that_only_happens_to_add_up_is_filed(read, rest):
    assert ids(read(TWO_JOBS + rest, pageurl=PAGE))[:3] == ["R-1", "R-2", "R-3"]


def test_totals_without_an_id_are_left_out_but_a_job_without_one_is_not(tmp_path, refusal):
    for last in (";;30", ";Gesamt;30"):
        jobs = opened(tmp_path / "jobs.csv", TWO_JOBS + last)
        assert (ids(jobs), jobs.notes) == (["R-1", "R-2"], ["Left out as totals: line 4."])
    assert len(opened(tmp_path / "jobs.csv", TWO_JOBS + "R-3;Cy;5\n;Kokku;35")) == 3
    assert "job_id: is required" in refusal(TWO_JOBS + ";Cy;30", pageurl=PAGE)


@pytest.mark.parametrize("formula", ["=SUM(C2:C3)", "=SUBTOTAL(109,$C$2:$C$3)", "=ROUND(SUM(C2:C3),2)"])
def test_a_sum_formula_marks_totals_wherever_it_stands(read, refusal, formula):
    def workbook(job_id):
        rows = [*ROWS, [job_id, "x"], ["R-3", "Cy", 5]]
        return by_xlsxwriter(rows, finish=lambda _, sheet: sheet.write_formula("C4", formula, None, 12))

    assert "cell A4: this row has a formula that adds up" in refusal(workbook("R-9"), "jobs.xlsx", pageurl=PAGE)
    assert ids(read(workbook(None), "jobs.xlsx", pageurl=PAGE)) == ["R-1", "R-2", "R-3"]


@pytest.mark.parametrize("formula", ["=SUM(A3:B3)", "=SUM(B$2:B3)", "=B3/SUM(Orders[amount])"])
def test_a_sum_across_a_row_or_a_running_one_is_a_jobs_value(read, formula):
    content = by_xlsxwriter(ROWS, finish=lambda _, sheet: sheet.write_formula("C3", formula, None, 12))
    assert ids(read(content, "jobs.xlsx", pageurl=PAGE)) == ["R-1", "R-2"]


def test_a_tables_own_totals_are_left_out_of_its_results_too(tmp_path):
    columns = [
        {"header": "job_id", "total_string": "Kokku"},
        {"header": "name", "total_string": "2"},
        {"header": "amount"},
    ]
    content = by_xlsxwriter(
        ROWS, finish=lambda _, sheet: sheet.add_table("A1:C4", {"total_row": True, "columns": columns})
    )
    jobs = opened(tmp_path / "jobs.xlsx", content)
    for name in ("out.xlsx", "out.csv"):
        ResultsFile(tmp_path / name, jobs).write({})
        assert ids(jobs) == ids(opened(tmp_path / name)) == ["R-1", "R-2"]


@pytest.mark.parametrize("options", [{"options": {"hidden": True}}, {"height": 0}])
def test_hidden_rows_stop_the_file_and_its_results_until_a_person_decides(tmp_path, options):
    content = by_xlsxwriter(ROWS, finish=lambda _, sheet: sheet.set_row(1, **options))
    jobs = opened(tmp_path / "jobs.xlsx", content, hidden_rows="skip")
    assert jobs.notes == ["Left out: 1 hidden or filtered row (row 2)."]
    for name in ("out.xlsx", "out.csv"):
        ResultsFile(tmp_path / name, jobs).write({"R-2": Result("succeeded")})
    for name in ("jobs.xlsx", "out.xlsx", "out.csv"):
        with pytest.raises(HiddenRows, match=r"1 hidden or filtered row \((row|line) 2\)\. Give --hidden-rows include"):
            opened(tmp_path / name)
        assert ids(opened(tmp_path / name, hidden_rows="skip")) == ["R-2"]
        assert ids(opened(tmp_path / name, hidden_rows="include")) == ["R-1", "R-2"]


def test_a_row_has_its_address_and_its_earlier_result(tmp_path):
    rows = [["job_id", "Result.State", "result.receipt"], ["a"], [], ["b", "failed"], ["b", " Succeeded", "0017"]]
    jobs = opened(tmp_path / "jobs.xlsx", by_xlsxwriter(rows))
    assert [(row.job_id, row.address, row.earlier) for row in jobs.rows()] == [
        ("a", 'sheet "Filings", row 2', None),
        ("b", 'sheet "Filings", row 4', Result("succeeded", receipt="0017")),
    ]


@pytest.mark.parametrize("last", [";Summe;30", ";Summe;12"], ids=["of all rows", "of a filter's rows"])
def test_totals_with_no_id_are_left_out_and_make_no_title_look_like_a_job(read, last):
    sheet = f"Prepared;2027-03-05;;\njob_id;name;amount;kind\nR-1;Ada;10;a\nR-2;Bo;20;b\n{last};"
    assert ids(read(sheet, pageurl=PAGE)) == ["R-1", "R-2"]
