"""A clerk files a workbook in a real browser, and the site's records say what arrived."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import openpyxl
from playwright.sync_api import expect

from captcha_pipeline.config import load_settings
from captcha_pipeline_testing.simulators import Status
from tests.console.desk import Desk, follow, press, see, upload, write_settings, write_workbook

REFUSAL = "This email address is not registered."


def filed(rig):
    return sorted(post.job_id for post in rig.site.accepted())


def ids(count):
    return sorted(f"R-{number}" for number in range(1, count + 1))


def test_a_workbook_goes_from_upload_to_download(page, make_rig, make_desk, tmp_path):
    desk = make_desk(rig := make_rig(target={"invalid": {"selector": "[role=alert]"}}))
    rig.site.inject("post", Status(422, f'<p role="alert">{REFUSAL}</p>'), job_id="R-4")
    desk.visit(page, "/file")
    page.get_by_label("Workbook", exact=True).set_input_files(write_workbook(tmp_path / "März.xlsx", 8))
    page.get_by_label("Address of the form").fill(f"{rig.site.url}/recaptcha_v2")
    press(page, "Upload")

    expect(page.get_by_label("E-mail", exact=True)).to_have_value("Email")
    expect(page.get_by_label("Our notes", exact=True)).to_have_value("")
    expect(page.get_by_label("The column that identifies a row")).to_have_value("Ref")
    page.get_by_label("Save this mapping as").fill("returns")
    page.get_by_text("Fixed values, dates and numbers").click()
    page.get_by_label("Always: Topic").fill("billing")
    press(page, "Show the plan")
    see(page, "The next row, R-1, as it will be sent")
    see(page, "b1@example.test")
    assert (rig.site.posts(), rig.provider.tasks()) == ([], [])

    page.get_by_role("button", name="Try this row only").dblclick()
    see(page, "The next row, R-2, as it will be sent")
    assert filed(rig) == ["R-1"]
    press(page, "File the other 7 rows")
    follow(page, "Correct R-4")
    see(page, REFUSAL)
    page.get_by_label("E-mail").fill("corrected@example.test")
    press(page, "Save the correction")
    press(page, "File this row")
    see(page, "Every row is filed.")

    with page.expect_download() as download:
        follow(page, "Download the results")
    download.value.save_as(results := tmp_path / download.value.suggested_filename)
    headings, *rows = openpyxl.load_workbook(results).active.values
    rows = {row[0]: dict(zip(headings, row, strict=True)) for row in rows}
    assert results.name == "März results.xlsx"
    assert {one: (row["result.state"], row["result.receipt"]) for one, row in rows.items()} == {
        one: ("succeeded", rig.site.reference(one)) for one in ids(8)
    }
    assert filed(rig) == ids(8)
    for post in rig.site.accepted():
        row = rows[post.job_id]
        assert [post.value(name) for name in ("name", "email", "message", "topic")] == [
            *(row[heading] for heading in ("Name", "E-mail", "Message")),
            "billing",
        ]
        assert ["private"] not in post.fields.values()
    assert rows["R-4"]["E-mail"] == "corrected@example.test"

    follow(page, "File a workbook")  # next week's sheet has the old rows too
    page.get_by_label("Workbook", exact=True).set_input_files(results)
    page.get_by_label("Saved mapping").select_option("returns")
    press(page, "Upload")
    see(page, "Every row is filed.")
    assert load_settings(desk.workplace.config).sheets["returns"].files_dir is None


def test_two_tabs_a_closed_tab_and_a_stop_file_each_row_once(page, open_tab, make_rig, make_desk, tmp_path):
    rig = make_rig(
        simulate={"threads": 1}, timing={"http_timeout": 60, "solve_deadline": 60, "visibility_timeout": 250}
    )
    make_desk(rig).visit(page)
    upload(page, write_workbook(tmp_path / "rows.xlsx", 10), f"{rig.site.url}/recaptcha_v2")
    second = open_tab(beside=page)
    second.goto(page.url)

    only_thread = rig.provider.hold("poll")
    press(page, "File all 10 rows")
    only_thread.wait()
    press(second, "File all 10 rows")
    see(second, "nothing more was started")
    page.context.close()
    press(second, "Stop")
    see(second, "Stopping")
    only_thread.release()
    see(second, "as it will be sent")
    assert 0 < len(filed(rig)) < 10

    only_thread = rig.provider.hold("poll")
    second.get_by_role("button", name="File the other").click()
    only_thread.wait()
    second.context.close()
    only_thread.release()
    rig.wait_for(lambda: len(rig.results()) == 10)
    assert sorted(post.job_id for post in rig.site.posts()) == ids(10)


@contextmanager
def console_process(folder, key):
    command = [sys.executable, "-m", "captcha_pipeline_cli", "console", "--state", "state"]
    environment = os.environ | {"CAPTCHAAI_API_KEY": key}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, Desk(process.stdout.readline().strip())
        finally:
            process.terminate()


def test_a_batch_goes_on_after_its_console_was_killed(page, rig, tmp_path):
    write_settings(tmp_path, rig)
    held = rig.site.hold("post", after=True, job_id="R-3")
    with console_process(tmp_path, rig.key) as (process, desk):
        desk.visit(page)
        upload(page, write_workbook(tmp_path / "rows.xlsx", 12), f"{rig.site.url}/recaptcha_v2")
        press(page, "File all 12 rows")
        held.wait()
        process.kill()
    held.release()

    with console_process(tmp_path, rig.key) as (process, desk):
        desk.visit(page, "/file")
        follow(page, "rows.xlsx")
        if (go_on := page.get_by_role("button", name="File th")).count():
            go_on.click()
        expect(page.get_by_role("link", name="To file 0")).to_be_visible()
        expect(page.get_by_role("row", name="R-3 Unknown")).to_be_visible()
        process.send_signal(signal.SIGTERM)
        _, said = process.communicate()
    posted = [post.job_id for post in rig.site.posts()]
    assert len(posted) == len(set(posted)) >= 12 - rig.settings.provider.threads
    assert (process.returncode, desk.address.partition("=")[2] in said) == (0, False)
    assert not list(tmp_path.glob("state/postgres/*/postmaster.pid"))


def test_hidden_rows_and_renumbered_rows_stop_the_batch_until_a_person_chooses(page, rig, make_desk, tmp_path):
    make_desk(rig).visit(page)
    book = openpyxl.load_workbook(path := write_workbook(tmp_path / "rows.xlsx", 3))
    book.active.row_dimensions[3].hidden = True
    book.save(path)
    upload(page, path, f"{rig.site.url}/recaptcha_v2")
    press(page, "Leave the hidden rows out")
    press(page, "File all 2 rows")
    see(page, "Every row is filed.")
    assert filed(rig) == ["R-1", "R-3"]

    book.active.row_dimensions[3].hidden = False
    book.active["A2"] = "R-9"
    book.save(path)
    upload(page, path, f"{rig.site.url}/recaptcha_v2")
    see(page, "Nothing can be filed yet.")
    expect(page.get_by_role("button", name="File ")).to_have_count(0)
    assert str(tmp_path) not in page.content()
    assert len(rig.site.posts()) == 2


def test_a_repeat_that_appears_after_the_plan_was_read_still_stops_the_batch(rig, make_desk):
    desk, plans = make_desk(rig), []
    for ref in ("R-1", "R-9"):
        files = {"workbook": ("rows.csv", f"Ref,Name\n{ref},Branch 1\n")}
        columns = urlsplit(desk.post("/file", {"pageurl": f"{rig.site.url}/recaptcha_v2"}, files=files).url).path
        plans.append(desk.post(columns, {"id_column": "Ref", "column-1": "Name"}))
    assert ["File this row" in plan.text for plan in plans] == [True, True]
    first, second = (f"{urlsplit(plan.url).path}/start" for plan in plans)
    desk.post(first, {"rows": "rest", "filings_seen": 0})
    rig.wait_for(rig.results)
    assert "Nothing can be filed yet." in desk.post(second, {"rows": "rest", "filings_seen": 0}).text
    assert filed(rig) == ["R-1"]
