import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sheets.workbooks import PAGE, opened

CLEAN = "job_id,pageurl,Name,zip\n007,URL,Zoë,00420\n008,URL,Ada,\n"
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "space after commas": CLEAN.replace(",", ", "),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "hint of an unusual separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "header case and spaces": CLEAN.replace("job_id,pageurl,Name", " Job ID ,Page Url,Name "),
    "spaces around an id": CLEAN.replace("007", " 007 "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n \n"),
    "title": 'Filings, "May; 2027,,\nExported,today,,\n\n' + CLEAN,
    "title that matches the id's heading": "Job ID\n" + CLEAN.replace(",", ";"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spare separator on each row": CLEAN.replace("420\n", "420,\n").replace("Ada,", "Ada,,"),
    "two files joined": CLEAN + "\ufeff" + CLEAN,
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_sheet_as_people_save_it_gives_the_same_jobs(read, form):
    assert [(job.job_id, job.pageurl, job.fields) for job in read(AS_SAVED[form])] == [
        ("007", PAGE, {"Name": "Zoë", "zip": "00420"}),
        ("008", PAGE, {"Name": "Ada"}),
    ]


def test_keys_are_understood_and_field_values_stay_as_typed(read):
    header = "job_id,pageurl,Type,INVISIBLE,GoogleKey,fields.type,agree,Fields.job_id\n"
    first, second = read(header + "a,URL,,TRUE,key, =1+1 ,TRUE,1.2e11\nb,URL,Turnstile,FALSE,,,,\n", "JOBS.CSV")
    assert (first.invisible, first.sitekey) == (True, "key")
    assert first.fields == {"type": " =1+1 ", "agree": "TRUE", "job_id": "1.2e11"}
    assert (second.invisible, second.type, second.fields) == (False, "turnstile", {})


def test_a_fields_column_gives_lists_ticks_and_empty_values(read):
    [job] = read('job_id\tpageurl\tname\tfields\na\tURL\tAda\t{"t": ["x", 1.10], "ok": true, "e": ""}', "jobs.tsv")
    assert job.fields == {"name": "Ada", "t": ("x", "1.10"), "ok": True, "e": ""}


def test_options_stand_in_for_columns_and_the_id_column_stays_a_field(read):
    [job] = read("Invoice No;name\n0042;Ada\n", id_column="invoice no", pageurl=PAGE)
    assert (job.job_id, job.pageurl, job.fields) == ("0042", PAGE, {"Invoice No": "0042", "name": "Ada"})


def test_a_cell_may_be_nearly_as_large_as_a_job(read):
    [job] = read(f"job_id,pageurl,text\na,URL,{'x' * 250_000}\n")
    assert len(job.fields["text"]) == 250_000


@pytest.mark.parametrize(
    ("content", "options", "place", "words"),
    [
        ("name,pageurl\nAda,URL\n", {}, (1, 1), "--id-column"),
        (CLEAN, {"id_column": "ref"}, (1, 1), '"ref"'),
        (CLEAN, {"id_column": "zip"}, (1, 1), "already gives the ids"),
        ("job_id\u200b,pageurl\n", {}, (1, 1), 'The nearest is "job_id\\u200b"'),
        ("job_id,pageurl,Notes\ufe0f\n", {"ignore": ["notes"]}, (1, 1), 'Did you mean "Notes\\ufe0f"?'),
        ("Ref,REF\na,b\n", {"id_column": "ref", "pageurl": PAGE}, (1, 2), "matches --id-column"),
        ("job_id,name\na,Ada\n", {}, (1, 1), "--pageurl"),
        ("job_id,pageurl\na,URL\n", {"pageurl": PAGE + "/test"}, (2, 2), "differs from --pageurl"),
        ("job_id,pageurl,a,fields.a\n", {}, (1, 4), "repeats column 3"),
        ("job_id,pageurl,JOB_ID\n", {}, (1, 3), "repeats column 1"),
        ("job_id,pageurl,fields.\n", {}, (1, 3), "names no field"),
        ("job_id,pageurl," + ",".join(map(str, range(999))), {}, (1, 1001), "limit of 1000 columns"),
        ("006,URL,Bo,1\n" + CLEAN, {}, (1, 1), "above the header"),
        ("a,Bo\njob_id,name\nz,Al\n", {"pageurl": PAGE}, (1, 1), "above the header"),
        (CLEAN + "job_id,pageurl,zip,Name\n", {}, (4, 1), "second header"),
        (CLEAN + ",URL,Bo,1\n", {}, (4, 1), "job_id: is required"),
        (CLEAN + "007,URL,Bo,1\n", {}, (4, 1), "also on line 2"),
        (CLEAN + "1.2E+11,URL,Bo,1\n", {}, (4, 1), "rounded"),
        (CLEAN + "#N/A,URL,Bo,1\n", {}, (4, 1), "error value"),
        ("job_id,sum\na,1\nTotal,1\n", {"pageurl": PAGE}, (3, 1), "totals"),
        (CLEAN + "009,URL,Li, Bo,1\n", {}, (4, 5), "no heading"),
        (CLEAN + "009,URL,Li, Bo,\n", {}, (4, 5), "more cells than the header"),
        (CLEAN + "009,URL,1", {}, (4, 4), "3 of 4 cells"),
        (CLEAN + '009,URL,"Bo,1\n010,URL,Al,2\n', {}, (4, 3), "quote is not closed"),
        (CLEAN + '"009",URL,"Bo,1\n010,URL,"Al",2\n', {}, (4, 3), "quote is not closed"),
        (CLEAN + '009,URL,"B\no",1\n010,nowhere,Al,2\n', {}, (6, 2), "pageurl: must be a full URL"),
        ("job_id,pageurl,invisible\na,URL,WAHR\n", {}, (2, 3), "boolean"),
        ("job_id,pageurl,type\na,URL,invoice\n", {}, (2, 3), "name it fields.type"),
        ("job_id,pageurl,action\na,URL,save\n", {}, (2, 3), "name it fields.action"),
        ("job_id,pageurl,not_after\na,URL,01/02/2027\n", {}, (2, 3), "with its zone"),
        ("job_id,pageurl,fields\na,URL,x\n", {}, (2, 3), "JSON object"),
        ('job_id,pageurl,a,fields\na,URL,1,"{""a"": 2}"\n', {}, (2, 4), "its own column"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_a_doubtful_sheet_is_refused_with_the_place_and_the_cause(refusal, content, options, place, words):
    [error] = refusal(content, **options).splitlines()
    assert error.startswith("jobs.csv, line {}, column {}: ".format(*place))
    assert words in error


def test_sheets_past_the_size_limits_are_refused(refusal):
    assert "line 4, column 1: larger than the limit of 256 kB" in refusal(f"{CLEAN}a,URL,{'x' * 300_000},")
    for endless in ("x" * 2_000_000, '"' + "xxxxxxxxx\n" * 200_000):
        assert "line 4, column 1: this job is written in more than the limit" in refusal(f"{CLEAN}a,URL,{endless}")


CELLS = st.text(',;\t"\n\\ aé=😀\u2028', min_size=1, max_size=8).filter(str.strip)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), separator=st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    table = [("job_id", "a", "b"), *((number, *row) for number, row in enumerate(rows))]
    csv.writer(text, delimiter=separator).writerows(table)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [(job.fields["a"], job.fields["b"]) for job in opened(path)] == rows
