"""The filing record: what it holds, for how long, and what it never holds."""

import json
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from captcha_pipeline.model.job import parse_job
from captcha_pipeline.store import filings
from captcha_pipeline.store.connection import Connection
from captcha_pipeline_client.backends import place
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.records import differing_columns
from captcha_pipeline_client.this_user import this_user
from tests.cli.terminal import command, json_lines, words
from tests.forms.site import reset

SUCCESS, RECEIPT = 'success = { text = "We have your claim" }', r"receipt = { pattern = 'is (C-\d+)' }"
HEADINGS = "job_id,Amount,Kind,Note,Secret word,Urgent,files.Scan"
ROW = 'A,1234.56,Fire,"<b>two</b>\nlines",sesame-42,yes,scan.pdf'
SCAN = {"label": "Scan", "name": "scan.pdf", "size": 4, "sha256": sha256(b"%PDF").hexdigest()}


@pytest.fixture(autouse=True)
def scan(empty_folder):
    Path("scan.pdf").write_bytes(b"%PDF")


def test_by_default_a_record_has_all_but_the_values(desk):
    desk.declare(SUCCESS, RECEIPT)
    assert desk.run(HEADINGS, ROW).exit_code == 0
    [record] = desk.records("A")
    assert (record["receipt"], record["files"], record["authorization"]) == ("C-101", [SCAN], "Their letter")
    assert (record["source_file"], record["started_by"]) == ("claims.csv", this_user())
    assert record["received_at"] < record["posted_at"] < record["ended_at"]
    assert (record["values"], record["confirmation"], record["kept_until"]) == (None, None, None)
    assert "1234.56" not in desk.all_that_is_stored()


def test_kept_values_are_those_sent_under_their_labels_and_never_a_secret(desk, caplog):
    caplog.set_level("DEBUG", "captcha_pipeline")
    desk.confirmation += "<p>You said sesame-42."
    desk.declare(SUCCESS, "record_days = 30")
    assert desk.run(HEADINGS, ROW).exit_code == 0
    [record] = desk.records("--from", "some/folder/claims.csv")
    assert [(sent["label"], sent["value"], sent["shown"]) for sent in record["values"]] == [
        ("Amount", "1234.56", None),
        ("Kind", "8", "Fire"),
        ("Note", "<b>two</b>\nlines", None),
        ("Urgent", "1", "ticked"),
    ]
    assert record["confirmation"] == ["We have your claim", "Its reference is C-101.", "You said [hidden]."]
    assert {"A: Filed", "Kind Fire (sent as 8)", "lines"} <= set(words(desk.command("record", "A").stdout))
    assert not any(secret in desk.all_that_is_stored() for secret in ("sesame-42", "a-hidden-value"))
    assert "1234.56" not in desk.command("events", "--json").stdout + str([vars(line) for line in caplog.records])

    assert desk.command("record", "A", "--out", "a.html").exit_code == 0
    page = LexborHTMLParser(Path("a.html").read_text())
    assert page.css("b, script, link, img, [src]") == []
    assert all(text in page.text() for text in ("<b>two</b>\nlines", SCAN["sha256"], "Its reference is C-101."))


def test_values_go_when_their_days_have_passed_or_when_they_are_forgotten(desk):
    desk.declare(SUCCESS, "record_days = 30")
    desk.run("job_id,Amount", "A,111.11", "B,222.22", "C,333.33")
    desk.sql("UPDATE captcha_kept_values SET drop_at = drop_at - interval '30 days' WHERE job_id = 'A'")
    desk.sql("UPDATE captcha_kept_values SET drop_at = drop_at - interval '29 days' WHERE job_id = 'C'")
    assert desk.command("record", "B", "--forget").exit_code == 0
    assert "222.22" not in desk.all_that_is_stored()
    assert [bool(record["values"]) for record in desk.records("A", "B", "C")] == [False, False, True]
    with Place(database_url=desk.conninfo).open() as backend:
        backend.pipeline.sweep()
    assert [amount in desk.all_that_is_stored() for amount in ("111.11", "333.33")] == [False, True]
    assert all(record["posted_at"] for record in desk.records("--target", "claims"))


def test_a_post_that_got_no_reply_has_its_values_shown_and_a_whole_record_once_it_is_settled(desk):
    desk.site.routes["/send"] = reset
    desk.declare(SUCCESS)
    desk.run(HEADINGS, ROW)
    shown = desk.command("show", "A").stdout
    assert ({"Amount 1234.56", "Scan scan.pdf"} <= set(words(shown)), "sesame-42" in shown) == (True, False)
    assert json.loads(desk.command("show", "A", "--json").stdout)["values"][0]["value"] == "1234.56"
    refused = desk.command("record", "A", "--forget")
    assert (refused.exit_code, "Resolve it" in refused.stderr) == (1, True)
    assert "got none that could be read" in desk.command("learn", "A").stderr

    desk.command("resolve", "A", "--posted", "--receipt", "C-9", "--note", "Seen in their list")
    [record] = desk.records("A")
    assert (record["receipt"], record["files"], record["values"]) == ("C-9", [SCAN], None)
    assert [(one["decided_by"], one["note"]) for one in record["settlements"]] == [(this_user(), "Seen in their list")]
    assert desk.command("record", "A", "--forget").exit_code == 0
    assert "1234.56" not in desk.all_that_is_stored()


def test_a_receipt_rule_that_comes_later_reads_the_kept_confirmations(desk):
    desk.declare(SUCCESS, "record_days = 1")
    desk.run("job_id,Amount", "A,1")
    desk.declare(SUCCESS, "record_days = 1", RECEIPT)
    assert (desk.ends(), desk.records("A")[0]["receipt"]) == ([("succeeded", None)], "C-101")
    again = desk.run("job_id,Amount", "A,1", flags=["--json"])
    assert ([line["receipt"] for line in json_lines(again)], len(desk.site.posts)) == (["C-101"], 1)


def test_an_edited_row_is_told_which_of_its_columns_differ(desk):
    desk.declare(SUCCESS, "record_days = 1")
    desk.run("job_id,Amount,Note,Kind", "A,1,x,Fire", "B,2,y,Fire")
    desk.command("record", "B", "--forget")
    edited = {"pageurl": f"{desk.site.origin}/form", "fields": {"Amount": "9", "Note": "x", "Urgent": "yes"}}
    with Place(database_url=desk.conninfo).open() as backend:
        differing = differing_columns(backend, [parse_job({"job_id": job_id, **edited}) for job_id in "AB"])
    assert differing == {"A": ["fields.Amount", "fields.Urgent", "fields.Kind"]}


def test_a_mistake_gets_advice_and_overwrites_nothing(desk):
    desk.declare(SUCCESS)
    desk.run("job_id,Amount", "A,1")
    Path("mine.html").write_text("mine")
    for line, advice in {
        "record": "Give either",
        "record A Z": "no job has the id Z",
        "record --from other.csv": "No job came from a file named other.csv",
        "record A --out a.pdf": "end its name in .html",
        "record A --out mine.html": "left as it is",
    }.items():
        result = desk.command(*line.split())
        assert (result.exit_code, advice in result.stderr) == (2, True), line
    assert Path("mine.html").read_text() == "mine"


def test_the_record_adds_no_round_trip_to_a_job(make_rig, monkeypatch):
    rig, trips, exchange = make_rig(target={"record_days": 1}), [], Connection.exchange
    rig.deliver(rig.site.job("warm"))
    monkeypatch.setattr(Connection, "exchange", lambda *arguments: trips.append(1) or exchange(*arguments))
    rig.deliver(rig.site.job("with"))
    with_the_record = len(trips)
    for step in ("note_post", "note_reply"):
        monkeypatch.setattr(filings, step, lambda *_: None)
    rig.deliver(rig.site.job("without"))
    assert [row.job_id for row in rig.sql("SELECT job_id FROM captcha_kept_values WHERE reply > '' ORDER BY 1")] == [
        "warm",
        "with",
    ]
    assert 0 < with_the_record <= len(trips) - with_the_record


def test_a_files_records_include_the_rows_that_were_filed_from_its_results(desk):
    desk.declare(SUCCESS)
    desk.run("job_id,Amount,Kind", "A,1,Fire", "B,2,Fier", "C,3,Hail", flags=["--out", "out.csv"])
    Path("out.csv").write_text(Path("out.csv").read_text().replace("B,2,Fier", "B,2,Fire"))
    desk.command("run", "out.csv", "--pageurl", f"{desk.site.origin}/form", "--retry-failed")
    states = [(record["job_id"], record["state"]) for record in desk.records("--from", "claims.csv")]
    assert states == [("A", "succeeded"), ("B", "succeeded"), ("C", "failed")]


def test_any_command_on_a_state_folder_erases_the_values_whose_days_have_passed(desk, monkeypatch):
    desk.declare(SUCCESS, "record_days = 1")
    desk.run("job_id,Amount", "A,111.11", "B,222.22")
    desk.sql("UPDATE captcha_kept_values SET drop_at = now() WHERE job_id = 'A'")
    monkeypatch.setattr(place, "visit_state", lambda *_: nullcontext(desk.conninfo))
    assert command("results").exit_code == 0
    assert [amount in desk.all_that_is_stored() for amount in ("111.11", "222.22")] == [False, True]
