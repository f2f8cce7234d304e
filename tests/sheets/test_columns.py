"""--ignore, --map and --set, and the headings of files and metadata."""

from hashlib import sha256

import pytest

from tests.sheets.workbooks import PAGE

SHEET = "Ref,Client,Notes,notes\n7,Ada,slow payer,x\n"


def test_columns_are_left_out_renamed_and_added(read):
    flags = {"ignore": ["NOTES"], "map": {"ref": "job_id", "Client": "name"}}
    [job] = read(SHEET, pageurl=PAGE, set={"type": "a=b", "empty": "", "metadata.batch": "May"}, **flags)
    assert (job.job_id, job.type, job.metadata) == ("7", "recaptcha_v2", {"batch": "May"})
    assert job.fields == {"name": "Ada", "type": "a=b", "empty": ""}


def test_an_id_column_that_is_left_out_still_gives_the_ids(read):
    [job] = read(SHEET + ",,only a note,\n", pageurl=PAGE, id_column="Ref", ignore=["Ref", "Notes"])
    assert (job.job_id, job.fields) == ("7", {"Client": "Ada"})


def test_set_reaches_json_jobs_too(read):
    [job] = read('{"job_id": "a", "pageurl": "URL"}', "jobs.jsonl", set={"agree": "yes"})
    assert job.fields == {"agree": "yes"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ignore": ["Note"]}, '--ignore names "Note", which is no column. Did you mean "Notes"?'),
        ({"map": {"Customer number": "name"}}, '--map names "Customer number", which is no column'),
        ({"map": {"Notes": "Client"}}, "repeats column 2"),
        ({"set": {"Client": "Bo"}}, "fields.Client: differs from --set"),
    ],
)
def test_a_flag_that_does_not_fit_the_sheet_is_refused(refusal, options, words):
    assert words in refusal(SHEET, pageurl=PAGE, id_column="Ref", **options)


def test_only_headings_with_a_dot_give_files_and_metadata(read, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.pdf").write_text(name)
    header = "job_id,files,Metadata,Files.Report,files.Report,metadata.desk,result.state,fields.result.state\n"
    full, empty = read(header + '1,x,y,"a.pdf\nb.pdf",c.pdf,north,failed,z\n2,,,,,,,\n', pageurl=PAGE)
    assert (full.fields, full.metadata) == ({"files": "x", "Metadata": "y", "result.state": "z"}, {"desk": "north"})
    assert [(one.path, one.sha256) for one in full.files["Report"]] == [
        (f"{name}.pdf", sha256(name.encode()).hexdigest()) for name in "abc"
    ]
    assert empty.body == f'{{"job_id":"2","pageurl":"{PAGE}"}}'


def test_a_missing_or_oversized_file_is_refused_at_its_cell(read, refusal, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    (folder / "a.pdf").write_text("a")
    with (folder / "big.pdf").open("wb") as sparse:
        sparse.truncate(26 * 1024**2)
    sheet = "job_id,files.Report\n1,a.pdf\n"
    assert refusal(sheet, pageurl=PAGE).startswith("jobs.csv, line 2, column 2: files.Report: a.pdf ")
    assert read(sheet, pageurl=PAGE, files_dir=str(folder))[0].files["Report"][0].path == "a.pdf"
    assert "limit of 25 MB" in refusal(sheet + "2,big.pdf\n", pageurl=PAGE, files_dir=str(folder))
