"""What a cell becomes. test_commands.py sends the same cells to a form."""

import pytest

from tests.sheets.cells import DATES, MONTHS, NUMBERS, REFUSED, TEXTS
from tests.sheets.odd_workbooks import (
    ods_as_excel_saves_it,
    ods_number,
    xls_that_nothing_has_calculated,
    xls_without_a_saved_value,
)
from tests.sheets.workbooks import PAGE, opened, with_cells


@pytest.mark.parametrize("options", [{}, {"date_1904": True}])
def test_a_cell_keeps_its_sign_and_digits_and_gains_no_part(read, options):
    cases = NUMBERS if options else [*NUMBERS, *DATES, *MONTHS, *TEXTS]
    jobs = read(with_cells([case[:2] for case in cases], **options), "jobs.xlsx", pageurl=PAGE)
    assert [job.fields["n"] for job in jobs] == [case[2] for case in cases]
    assert [job.plain_fields.get("n", job.fields["n"]) for job in jobs] == [case[-1] for case in cases]


@pytest.mark.parametrize(("value", "code", "words"), REFUSED, ids=lambda value: str(value)[:20])
def test_a_cell_that_we_cannot_be_sure_of_is_refused_unless_it_is_left_out(read, refusal, value, code, words):
    content = with_cells([(value, code)])
    error = refusal(content, "jobs.xlsx", pageurl=PAGE)
    assert error.startswith('jobs.xlsx, sheet "Filings", cell B2: this cell ')
    assert words in error
    assert read(content, "jobs.xlsx", pageurl=PAGE, ignore=["n"])[0].fields == {}


@pytest.mark.parametrize("text", ["6,12206E+11", "-1E+15", " #NV", "#WERT!", "#¡VALOR!", "#SPILL!", "Err:502", "###"])
def test_a_damaged_value_in_csv_is_refused_where_it_would_be_posted(read, refusal, text):
    sheet = f"job_id;n\na;{text}\n"
    for keys in ({}, {"ignore": ["n"], "set": {"note": "No. {n}"}}):
        assert refusal(sheet, pageurl=PAGE, **keys).startswith("jobs.csv, line 2, column 2: this cell ")
    assert read(sheet, pageurl=PAGE, map={"n": "metadata.n"})[0].metadata == {"n": text}


@pytest.mark.parametrize("text", ["#1", "#YOLO!", "## Notes", "3.00E+01", "6.022e23", "see #N/A"])
def test_text_that_only_resembles_damage_is_posted(read, text):
    assert read(f"job_id;n\na;{text}\n", pageurl=PAGE)[0].fields == {"n": text}


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("1,795.50", "1795.50"),
        ("CHF 1'795.50", "1795.50"),
        ("-1 795,50", "-1795.50"),
        ("12,5", "12.5"),
        ("50.25-", "-50.25"),
        ("($1,234,567)", "-1234567"),
        *((ambiguous, None) for ambiguous in ("1,795", "€1.795", "12.5%", "INV 12", "1,2,3", "04.03.2027")),
    ],
)
def test_a_text_reaches_a_number_control_as_a_number_only_if_it_has_one_reading(read, text, plain):
    assert read(f"job_id;n\na;{text}\n", pageurl=PAGE)[0].plain_fields.get("n") == plain


def test_date_format_adds_no_part_and_a_date_control_still_gets_its_own_form(read):
    content = with_cells([(46450.5, "dd/mm/yyyy hh:mm"), (46450, "mm/yy")])
    whole, month = read(content, "jobs.xlsx", pageurl=PAGE, date_format="%d.%m.%Y")
    assert (whole.fields["n"], whole.plain_fields["n"], month.fields["n"]) == ("04.03.2027", "2027-03-04", "03/27")
    assert [job.fields["n"] for job in read(content, "jobs.xlsx", pageurl=PAGE, date_format="%m.%Y")] == ["03.2027"] * 2


def test_an_ods_from_excel_gives_every_digit_and_the_sign(read):
    cells = [
        ods_number(612205820123, "6.12206E+11"),
        ods_number(-50, "50,00", "amount"),
        ods_number(1795, "1.795", "amount"),
    ]
    content = ods_as_excel_saves_it([["job_id", "n"], *([f"r{at}", cell] for at, cell in enumerate(cells))])
    jobs = read(content, "jobs.ods", pageurl=PAGE)
    assert [(job.fields["n"], job.plain_fields.get("n")) for job in jobs] == [
        ("612205820123", None),
        ("-50,00", "-50.00"),
        ("1.795", "1795"),
    ]


@pytest.mark.parametrize("cell", ["#N/A", ods_number(0, "#DIV/0!"), ods_number(5, "###", "amount")])
def test_an_error_in_an_ods_from_excel_is_refused(refusal, cell):
    assert "cell B2: this cell " in refusal(
        ods_as_excel_saves_it([["job_id", "n"], ["a", cell]]), "jobs.ods", pageurl=PAGE
    )


def test_an_xls_formula_without_a_saved_value_is_refused(refusal):
    error = refusal(xls_without_a_saved_value(), "jobs.xls", pageurl=PAGE, hidden_rows="include")
    assert error.splitlines() == [error]
    assert "cell E5: this cell is a formula with no saved value" in error


def test_zero_is_no_saved_value_in_an_xls_that_nothing_has_calculated(refusal):
    errors = refusal(xls_that_nothing_has_calculated(), "jobs.xls", pageurl=PAGE, hidden_rows="include")
    assert all(f"cell {cell}: this cell is a formula with no saved value" in errors for cell in ("E5", "C9", "M9"))


def test_an_id_whose_text_has_changed_since_the_last_release_says_what_it_was(tmp_path):
    ids = [
        (-50, "0.00;[Red]0.00"),
        (46450, "mm/yy"),
        (46451, 71),
        (7.5, "0.0 CHF"),
        (-60, "0;[Red]0"),
        (60, "0"),
        (8, "000"),
    ]
    jobs = opened(tmp_path / "jobs.xlsx", with_cells(ids), map={"n": "job_id", "job_id": "name"})
    assert [(row.job_id, row.former_id) for row in jobs.rows()] == [
        ("-50.00", "50.00"),
        ("03/27", "2027-03-04"),
        ("2027-03-05", "46451"),
        ("7.5 CHF", "12:00"),
        ("-60", None),  # the next row has that id
        ("60", None),
        ("008", None),
    ]
