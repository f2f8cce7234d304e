"""The person on call sees what is wrong and fixes it, in a real browser, on a database and on an emulated stack."""

import csv
import json

import pytest
from playwright.sync_api import expect

from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_testing.simulators import Code, Reset, Status
from tests.cli.aws import EmulatedStack
from tests.console.desk import follow, open_desk, press, see, upload, write_workbook


@pytest.fixture
def stack(rig, moto_url, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    monkeypatch.chdir(tmp_path)
    return EmulatedStack(rig, monkeypatch)


@pytest.fixture
def on_the_stack(rig, stack):
    return rig.exits.enter_context(open_desk(Place(stack=stack.name)))


@pytest.fixture(params=["database", "stack"])
def desk(request, rig):
    if request.param == "stack":
        return request.getfixturevalue("on_the_stack")
    return request.getfixturevalue("make_desk")(rig)


def leave_unknown(rig, job_id, fault):
    rig.site.inject("post", fault, job_id=job_id)
    rig.deliver(rig.site.job(job_id, fields={"name": f"Name of {job_id}"}))
    rig.deliver(rig.site.job())  # a success between them, so that the target is not held


def states(rig, prefix):
    return {row.job_id: row.state for row in rig.sql("SELECT * FROM captcha_outcomes") if row.job_id.startswith(prefix)}


def test_unknown_jobs_are_settled_in_bulk_by_what_the_site_said(page, rig, desk):
    for number in (1, 2, 3):
        leave_unknown(rig, f"u-queued-{number}", Status(200, f"<h1>You are number {number}7 in line</h1>"))
    for number in (1, 2):
        leave_unknown(rig, f"u-cut-{number}", Reset())
    desk.visit(page)
    see(page, "5 jobs may or may not have been filed.")
    follow(page, "Settle")
    see(page, "Name of u-queued-2")
    assert page.locator("input:checked").count() == 0

    queued = page.get_by_role("form", name="3 jobs at site")
    expect(queued).to_contain_text("in line")
    queued.get_by_label("Tick every job of this group").check()
    queued.get_by_role("button", name="Filed", exact=True).click()
    assert set(states(rig, "u-").values()) == {"unknown"}
    page.get_by_label("How do you know?").fill("Seen in the partner's list")
    page.get_by_role("button", name="Mark 3 jobs as filed").dblclick()
    see(page, "Marked 3 jobs as filed.")

    page.get_by_label("Tick u-cut-2").check()
    press(page, "Not filed: post again")
    press(page, "Post 1 job again")
    see(page, "1 job will be posted again.")
    rig.pass_time(100)
    rig.run()
    assert states(rig, "u-") == {f"u-queued-{number}": "succeeded" for number in (1, 2, 3)} | {
        "u-cut-1": "unknown",
        "u-cut-2": "succeeded",
    }
    assert [len(rig.site.posts(one)) for one in ("u-queued-1", "u-cut-1", "u-cut-2")] == [1, 1, 2]
    page.goto(f"{desk.origin}/jobs/job?id=u-queued-1")
    see(page, "Seen in the partner's list")


def test_a_hold_shows_by_itself_and_is_lifted_and_the_failed_jobs_are_retried(page, rig, desk):
    desk.visit(page)
    see(page, "Nothing is held")
    rig.site.inject("page", Status(200, "<h1>Closed for maintenance</h1>"), times=5)
    for number in range(7):
        rig.deliver(rig.site.job(f"h-{number}", submit_url=None))
    see(page, "site is held")
    press(page, "Resume site")
    see(page, "Nothing is held")

    follow(page, "Jobs")
    page.get_by_label("Id starts with").fill("H-")
    page.get_by_label("Reason").select_option("bad_form")
    press(page, "Find")
    see(page, "5 jobs found")
    assert "reason=bad_form" in page.url
    with page.expect_download() as download:
        follow(page, "Export as CSV")
    exported = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["job_id"], row["state"]) for row in exported] == [(f"h-{number}", "failed") for number in range(5)]

    page.get_by_label("Tick h-0").check()
    page.get_by_label("What to do").select_option("cancel")
    press(page, "With the ticked jobs")
    press(page, "Cancel 1 job")
    page.get_by_label("What to do").select_option("retry_failed")
    press(page, "With all that match")
    press(page, "Retry 4 jobs")
    see(page, "4 jobs will be tried again.")
    rig.pass_time(100)
    rig.run()
    assert sorted(post.job_id for post in rig.site.accepted()) == [f"h-{number}" for number in range(1, 7)]

    follow(page, "Overview")
    press(page, "Pause site")
    see(page, "site is paused")
    rig.deliver(rig.site.job("late"))
    assert (rig.job("late").state, rig.site.posts("late")) == ("waiting", [])


def test_resuming_after_a_refused_key_lifts_no_operators_pause(page, rig, desk):
    rig.provider.inject("submit", Code("ERROR_KEY_DOES_NOT_EXIST"))
    rig.deliver(rig.site.job("first"))
    rig.operate("pause", target="site")
    desk.visit(page)
    stop = page.get_by_role("listitem").filter(has_text="The pipeline is stopped")
    stop.get_by_role("button").click()
    expect(stop).to_have_count(0)
    rig.deliver(rig.site.job("second"))
    assert (rig.job("second").state, rig.site.posts()) == ("waiting", [])
    see(page, "site is paused")


def test_dead_letters_are_explained_redriven_and_discarded(page, rig, stack, on_the_stack):
    rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"))
    rig.deliver(failed := rig.site.job("order-1"))
    for body in (json.dumps(failed), "not a job"):
        stack.sqs.send_message(QueueUrl=stack.dead_letters, MessageBody=body)
    on_the_stack.visit(page)
    see(page, "holds about 2 messages")
    follow(page, "See why")
    expect(page.get_by_role("row", name="Malformed")).to_contain_text("Cannot help")
    page.get_by_label("Tick order-1").check()
    press(page, "Redrive")
    press(page, "Redrive 1 message")
    page.get_by_label("Tick every message").check()
    press(page, "Discard")
    press(page, "Discard 1 message")
    see(page, "No dead letters")
    stack.work()
    assert len(rig.site.accepted("order-1")) == 1


def test_a_workbook_is_filed_through_the_stack(page, rig, stack, on_the_stack, tmp_path):
    stack.before_invoke = lambda event: stack.work()
    on_the_stack.visit(page)
    expect(page.get_by_role("link", name="Set up a form")).to_have_count(0)
    upload(page, write_workbook(tmp_path / "rows.xlsx", 3), f"{rig.site.url}/recaptcha_v2")
    press(page, "File all 3 rows")
    see(page, "Every row is filed.")
    assert sorted((post.job_id, post.value("name")) for post in rig.site.posts()) == [
        (f"R-{number}", f"Branch {number}") for number in (1, 2, 3)
    ]
    follow(page, "Checks")
    see(page, "No checks yet")
