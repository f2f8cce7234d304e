"""Mappings: what their keys do, how one is proposed, and how it is saved."""

from datetime import date

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import ConfigError
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from captcha_pipeline_client.sheets.overview import look_into
from captcha_pipeline_client.sheets.proposal import ColumnMatch, propose_mapping
from captcha_pipeline_client.sheets.saved_mappings import amended, save_mapping, saved_mapping
from tests.sheets.workbooks import PAGE, by_xlsxwriter, opened

RETURNS = f"""# Our portal
[sheets.returns]  # weekly
pageurl = "{PAGE}"
id_column = "ref"  # never changes
ignore = ["our notes", "Date"]
map = {{ "SCAN" = "files.report" }}
set = {{ note = "{{date}}: {{Amount}} EUR" }}
values = {{ urgent = {{ Yes = "high", No = "normal" }} }}
date_format = "%d.%m.%Y"
number_format = "0,00"

# The plan
[provider]
threads = 2
"""
ROWS = [
    ["Returns for March"],
    ["Ref", "Date", "Amount", "Zip", "Share", "Urgent", "Scan", "Our notes"],
    [7, (date(2027, 3, 4), "d/m/yy"), (1795.5, "#,##0.0"), (420, "00000"), (0.125, "0.0%"), "YES ", "a.pdf", "slow"],
    [8, None, None, None, None, "normal"],
]


@pytest.fixture
def settings(tmp_path):
    (path := tmp_path / "pipeline.toml").write_text(RETURNS)
    return path


@pytest.fixture
def workbook(tmp_path):
    (tmp_path / "a.pdf").write_text("scan")
    (path := tmp_path / "jobs.xlsx").write_bytes(by_xlsxwriter(ROWS))
    return path


def test_a_saved_mapping_shapes_each_job_whatever_the_case_of_its_headings(settings, workbook):
    first, second = JobFile(workbook, saved_mapping(settings, "returns"))
    own = {"Ref": "7", "Amount": "1795,50", "Zip": "00420", "Share": "12.5%", "Urgent": "high"}
    assert (first.job_id, first.fields) == ("7", own | {"note": "04.03.2027: 1795,50 EUR"})
    assert (first.plain_fields, first.files["report"][0].path) == ({"Amount": "1795.50"}, "a.pdf")
    assert second.fields == {"Ref": "8", "Urgent": "normal"}


@pytest.mark.parametrize(
    ("pattern", "amount", "share"),
    [("#.##0,00", "1.795,50", "12.5%"), ("0.##", "1795.5", "12.5%"), ({"share": "0.000"}, "1,795.5", "0.125")],
)
def test_a_number_format_is_for_all_amounts_or_for_one_column(workbook, pattern, amount, share):
    fields = next(iter(opened(workbook, id_column="Ref", number_format=pattern))).fields
    assert (fields["Amount"], fields["Share"]) == (amount, share)


def test_braces_that_name_no_column_stay_as_they_are(read):
    values = {"json": '{"a": {"b": 1}}', "braces": "{{n}}", "both": "{{{n}}}"}
    [job] = read("job_id,n\na,1\n", pageurl=PAGE, ignore=["n"], set=values)
    assert job.fields == {"json": '{"a": {"b": 1}}', "braces": "{n}", "both": "{1}"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"set": {"note": "{Amuont}"}}, '--set names "Amuont", which is no column. Did you mean "Amount"?'),
        ({"values": {"Urgent": {"Yes": "high"}}}, 'cell F4: this cell holds none of its column\'s values ("Yes")'),
        ({"values": {"Urgency": {"Yes": "high"}}}, '--value names "Urgency"'),
        ({"number_format": {"Sum": "0"}}, '--number-format names "Sum"'),
    ],
)
def test_a_mapping_that_does_not_fit_the_sheet_is_refused(workbook, keys, words):
    with pytest.raises(UserError) as caught:
        opened(workbook, id_column="Ref", **keys)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('id_colum = "Ref"', "Did you mean id_column?"),
        ('"sheet\\u200b" = "a"', r"sheet\u200b: unknown key"),
        ("number_format = 0.00", "number_format: should be a pattern in quotes"),
        ('date_format = "%d.%M.%Y"', "The month is %m"),
        ("set = { price = 1.10 }", "set.price: should be text"),
        ('map = { a = "b", A = "c" }', 'has both "a" and "A"'),
        ('ignore = ["a"]\nmap = { A = "b" }', "both ignored and mapped"),
    ],
)
def test_a_slip_in_a_saved_mapping_is_named(settings, line, words):
    settings.write_text(f"[sheets.returns]\n{line}\n")
    with pytest.raises(ConfigError) as caught:
        saved_mapping(settings, "returns")
    assert words in str(caught.value)


def test_saving_changes_only_what_differs_and_drops_nothing_unasked(settings):
    mapping = amended(saved_mapping(settings, "returns"), {"ignore": ("OUR NOTES", "Zip"), "hidden_rows": "skip"})
    save_mapping(settings, "returns", mapping)
    expected = RETURNS.replace('"Date"]', '"Date", "Zip"]').replace('"0,00"\n', '"0,00"\nhidden_rows = "skip"\n')
    assert settings.read_text() == expected

    with pytest.raises(UserError, match="whose ignore these flags would drop"):
        save_mapping(settings, "returns", mapping.model_copy(update={"ignore": ("Zip",)}))
    save_mapping(settings, "returns", SheetMapping(id_column="ref"), replace=True)
    assert saved_mapping(settings, "returns") == SheetMapping(id_column="ref")
    assert all(comment in settings.read_text() for comment in ("# weekly", "# never changes", "# The plan\n[provider]"))


@pytest.mark.parametrize("before", [None, RETURNS, "sheets = { other = {} }\n"], ids=["new file", "tables", "inline"])
def test_a_new_mapping_reads_back_as_it_was_saved(tmp_path, monkeypatch, before):
    monkeypatch.chdir(tmp_path)
    (settings := tmp_path / "office" / "pipeline.toml").parent.mkdir()
    if before:
        settings.write_text(before)
    keys = {"map": {'a "b".c\\': "ü"}, "values": {"x": {"": "no\nne"}}, "number_format": {"x": "0,00"}}
    save_mapping(settings, "May 2027", SheetMapping(files_dir="scans", **keys))
    assert saved_mapping(settings, "May 2027") == SheetMapping(files_dir=str(settings.parent / "../scans"), **keys)


def field(name, label, kind="text", required=False):
    return {"name": name, "label": label, "key": label, "kind": kind, "required": required}


def test_a_proposal_posts_only_columns_that_plainly_are_fields(workbook):
    [sheet] = look_into(workbook)
    assert (sheet.name, sheet.header_line, sheet.headings, sheet.rows[0][1]) == ("Filings", 2, ROWS[1], "2027-03-04")
    fields = [
        field("amount", "Sum"),
        field("d", "DATE *"),
        field("f", "Scan", "file"),
        field("notes", "Your notes", required=True),
    ]
    proposal = propose_mapping(sheet, fields, PAGE)
    assert (proposal.columns[-1], proposal.missing) == (ColumnMatch("Our notes", None, "Your notes"), ["Your notes"])
    job = next(iter(JobFile(workbook, proposal.mapping)))
    assert (job.job_id, job.fields, list(job.files)) == ("7", {"DATE *": "2027-03-04", "Sum": "1,795.5"}, ["Scan"])


def test_a_look_into_csv_finds_its_header_and_takes_no_row_numbers_for_ids(tmp_path):
    (path := tmp_path / "jobs.csv").write_text('Orders, May\nNo.;Name;Order no\n1;"Li; Bo";A7\n2;Al;A9\n')
    [sheet] = look_into(path)
    assert (sheet.headings, sheet.rows[0]) == (["No.", "Name", "Order no"], ["1", "Li; Bo", "A7"])
    assert propose_mapping(sheet, []).mapping.id_column == "Order no"


def test_a_column_that_the_form_lacks_is_named_with_its_remedy(workbook):
    jobs = opened(workbook, id_column="Ref")
    ref, scan, notes = jobs.no_such_fields(
        PAGE, {"Ref": None, "Scan": "report", "Our notes": None}, ["report"]
    ).splitlines()
    assert 'With --ignore "Ref", the column still gives the ids' in ref
    assert '--map "Scan=files.report"' in scan
    assert "cell H2: " in notes
