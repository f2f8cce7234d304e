"""An ordinary slip with a sheet files nothing twice and nothing unmeant, with `run` and with `send`."""

from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline_testing.simulators import Status
from tests.batches.office import results_in, rows_in
from tests.cli.terminal import json_lines, words

FIRST_WEEK = "job_id,name\n1,Bo\n2,Cy\n"
RENUMBERED = "job_id,name\n1,Al\n2,Bo\n3,Cy\n"


def test_rows_that_were_sorted_and_numbered_again_stop_the_batch(office):
    assert office.file(FIRST_WEEK).exit_code == 0
    solves = len(office.rig.provider.submits())
    result = office.file(RENUMBERED)
    assert "The plan: 1 new, 0 filed, 0 unknown, 0 failed, 2 changed." in result.stderr
    assert "jobs.csv, line 4: job 3 has the same content as job 2, which was filed." in result.stderr
    assert (result.exit_code, office.filed(), len(office.rig.provider.submits())) == (2, ["Bo", "Cy"], solves)

    dry_run = office.file(RENUMBERED, "--dry-run")
    assert (dry_run.exit_code, "2 changed is skipped 1, 2" in words(dry_run.stdout)) == (2, True)

    assert office.file(RENUMBERED, "--allow-repeats", out="again.csv").exit_code == 1
    assert office.filed() == ["Bo", "Cy", "Cy"]
    assert results_in("again.csv") == {
        "Al": ("changed", "conflict", ""),
        "Bo": ("changed", "conflict", ""),
        "Cy": ("succeeded", "accepted", office.rig.site.reference("3")),
    }


def test_rows_whose_number_is_also_posted_are_known_again(office):
    subject = ("--set", "message=Return {job_id} of 3 March")
    assert office.file(FIRST_WEEK, *subject).exit_code == 0
    result = office.file(RENUMBERED, *subject, out=None)
    assert (result.exit_code, office.filed()) == (2, ["Bo", "Cy"])
    assert "job 3 has the same content as job 2, which was filed." in result.stderr
    assert office.file(f"{FIRST_WEEK}3,Cy\n", *subject).exit_code == 0


@pytest.mark.parametrize("postcode", ["01067", "1067"])
def test_an_id_that_has_lost_its_zeros_is_not_a_new_row(office, postcode):
    assert office.file("job_id,name,message\n00420,Al,01067\n").exit_code == 0
    result = office.file(f"job_id,name,message\n420,Al,{postcode}\n", out=None)
    assert (result.exit_code, office.filed()) == (2, ["Al"])
    assert "job 420 " in result.stderr
    assert "job 00420, which was filed." in result.stderr


def test_rows_that_are_alike_on_purpose_are_all_filed(office):
    assert office.file("job_id,name\n1,Al\n2,Al\n", "--limit", "1").exit_code == 0
    assert office.file("job_id,name\n1,Al\n2,Al\n3,Al\n").exit_code == 0
    assert office.filed() == ["Al"] * 3


def test_results_from_another_machine_are_kept_and_not_posted(office):
    sheet = (
        "job_id,name,result.state,result.reason,result.receipt\n"
        "1,Al,succeeded,accepted,R-1\n2,Bo,unknown,post_unconfirmed,\n3,Cy,changed,conflict,\n"
        "4,Di,failed,post_invalid,\n5,Ed,posting,solved,\n"
    )
    result = office.file(sheet)
    assert (result.exit_code, office.filed()) == (1, ["Di"])
    assert "4 rows came with results that" in result.stderr
    assert results_in() == {
        "Al": ("succeeded", "accepted", "R-1"),
        "Bo": ("unknown", "post_unconfirmed", ""),
        "Cy": ("changed", "conflict", ""),
        "Di": ("succeeded", "accepted", office.rig.site.reference("4")),
        "Ed": ("posting", "solved", ""),
    }


def test_a_new_row_that_was_copied_with_anothers_results_is_not_called_filed(office):
    assert office.file("job_id,name\n1,Al\n").exit_code == 0
    header, row = Path("out.csv").read_text("utf-8-sig").splitlines()
    result = office.file(f"{header}\n{row}\n{row.replace('1,Al', '2,Bo', 1)}\n", out=None)
    assert (result.exit_code, office.filed()) == (2, ["Al"])
    assert "job 2 has the results of job 1." in result.stderr


def test_a_waiting_row_that_was_deleted_is_reported_and_run_does_not_file_it(office):
    office.leave_waiting("job_id,name\n1,Al\n2,Bo\n")
    if office.how == "send":  # its workers would go on at once
        office.stack.before_invoke = lambda event: None
    result = office.file("job_id,name\n1,Al\n", out=None)
    assert "Still waiting from jobs.csv, but not in this file: 1 job (2)." in result.stderr
    assert "  captcha-pipeline cancel 2 --" in result.stderr
    assert (result.exit_code, office.rig.job("2").state) == (0, "waiting")
    assert office.filed() == (["Al"] if office.how == "run" else [])


def test_waiting_rows_that_were_numbered_again_are_each_filed_once(office):
    office.leave_waiting(FIRST_WEEK)
    office.rig.wakes.clear()
    assert office.file(RENUMBERED).exit_code == 0
    assert office.filed() == ["Al", "Bo", "Cy"]


def test_a_row_that_waits_under_another_id_is_a_repeat(office):
    office.leave_waiting("job_id,name\n1,Al\n")
    office.rig.wakes.clear()
    result = office.file("job_id,name\n7,Al\n", out=None)
    assert (result.exit_code, office.filed()) == (2, [])
    assert "job 7 has the same content as job 1, which is waiting to be filed." in result.stderr


def test_a_message_that_is_still_in_the_queue_counts_too(make_office):
    office = make_office("send")
    office.stack.before_invoke = lambda event: None
    assert office.file(FIRST_WEEK, out=None).exit_code == 0
    assert office.file(RENUMBERED, out=None).exit_code == 2
    assert len(office.stack.take_messages()) == 2


def test_a_hidden_row_stops_the_batch_until_a_person_chooses(office):
    book = openpyxl.Workbook()
    for row in (["job_id", "name"], ["a", "Al"], ["b", "Bo"]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save("jobs.xlsx")
    assert (office.file(None, name="jobs.xlsx").exit_code, office.rig.site.requests()) == (2, [])
    assert office.file(None, "--hidden-rows", "skip", name="jobs.xlsx").exit_code == 0
    assert office.filed() == ["Al"]


@pytest.mark.parametrize("last_row", ["Ergebnis,,30", "c,Cy,6.12206E+11"])
def test_a_totals_row_or_a_damaged_value_stops_the_batch(office, last_row):
    result = office.file(f"job_id,name,message\na,Al,10\nb,Bo,20\n{last_row}\n")
    assert (result.exit_code, "line 4" in result.stderr, office.rig.site.requests()) == (2, True, [])


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("how", ["run", "send"])
def test_a_private_column_is_never_posted(make_office, how, strict):
    office, sheet = make_office(how, target={"strict": strict}), "job_id,name,Our notes\n1,Al,\n2,Bo,pays late\n"
    result = office.file(sheet)
    assert (result.exit_code, office.rig.provider.requests(), office.rig.site.posts()) == (2, [], [])
    assert '"Our notes"' in result.stderr
    assert office.file(sheet, "--ignore", "Our notes").exit_code == 0
    assert [post.value("Our notes") for post in office.rig.site.posts()] == ["", ""]


@pytest.mark.parametrize(("strict", "status"), [(True, 1), (False, 2)])
def test_a_private_column_is_not_posted_when_the_form_could_not_be_compared(make_office, strict, status):
    office = make_office("run", target={"strict": strict})
    office.rig.site.inject("page", Status(502))
    result = office.file("job_id,name,Notes\n1,Al,pays late\n")
    assert (result.exit_code, "were not compared" in result.stderr, office.rig.site.posts()) == (status, True, [])


def test_a_row_that_was_filed_and_then_edited_is_changed_and_has_no_receipt(office):
    assert office.file("job_id,name\n1,Al\n").exit_code == 0
    assert rows_in()[0]["result.filed_at"].endswith(" UTC")
    result = office.file("job_id,name\n1,Alan\n", "--json", out="again.csv")
    assert (result.exit_code, results_in("again.csv")) == (1, {"Alan": ("changed", "conflict", "")})
    assert (json_lines(result)[0]["receipt"], office.filed()) == (None, ["Al"])


def test_a_row_whose_id_an_earlier_release_read_otherwise_is_changed(office):
    office.rig.deliver({"job_id": "50.00", "pageurl": office.page, "fields": {"name": "Al"}})
    book = openpyxl.Workbook()
    for row in (["job_id", "name"], [-50, "Al"]):
        book.active.append(row)
    book.active["A2"].number_format = "0.00;[Red]0.00"
    book.save("jobs.xlsx")
    assert office.file(None, name="jobs.xlsx").exit_code == 1
    assert (results_in(), office.filed()) == ({"Al": ("changed", "conflict", "")}, ["Al"])


def test_each_job_has_its_source(office):
    assert office.file("job_id,name\n1,Al\n").exit_code == 0
    [source] = office.rig.sql("SELECT * FROM captcha_jobs JOIN captcha_sources USING (job_id, content_hash)")
    assert (source.file, source.place, "@" in source.started_by) == ("jobs.csv", "line 2", True)


def test_a_sheet_none_of_whose_columns_is_in_the_form_stops(make_office):
    office = make_office("run", target={"type": "none"})
    office.rig.site.inject(
        "page", Status(200, "<form method=post><input name=a></form><form method=post><input name=b>")
    )
    result = office.file("job_id,Kunde\n1,Al\n")
    assert (result.exit_code, office.rig.job("1")) == (2, None)
