"""Nobody else can read the console or change anything through it, and nobody's words become markup."""

import logging
import os
import re
import socket
import time
from urllib.parse import quote, urlsplit

import pytest
import requests
from playwright.sync_api import expect

from captcha_pipeline.operations.pauses import Pause
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client.uploads import KEPT_FOR, MAX_BYTES, MAX_FILES
from captcha_pipeline_console.access import Access
from captcha_pipeline_console.app import create_app
from captcha_pipeline_testing.simulators import Reset, Status
from tests.console.desk import see, write_workbook
from tests.forms.conftest import site  # noqa: F401
from tests.forms.site import reply

MARKUP = "\"'><img src=x onerror=alert(1)>"


@pytest.fixture
def desk(rig, make_desk):
    return make_desk(rig)


def routes(desk, method):
    rules = create_app(desk.workplace, Access(1, False)).url_map.iter_rules()
    paths = [re.sub("<.*?>", "theme.css", rule.rule) for rule in rules if method in rule.methods]
    assert len(paths) > 15
    return paths


def is_paused(rig):
    return rig.operate("status")["paused"]


def test_nothing_is_served_without_the_secret_or_its_cookie_nor_under_another_host(desk):
    [cookie] = desk.session.cookies
    wrong = [{}, {"params": {"secret": "é"}}, {"cookies": {cookie.name: desk.address.partition("=")[2]}}]
    for path in [*routes(desk, "GET"), "/nowhere"]:
        assert {requests.get(desk.origin + path, **how).status_code for how in wrong} == {401}, path
        assert desk.get(path, headers={"Host": "rebound.example.test"}).status_code == 421
    assert {requests.post(desk.origin + path).status_code for path in routes(desk, "POST")} == {401}
    assert requests.get(desk.address, headers={"Host": f"localhost:{urlsplit(desk.origin).port}"}).status_code == 421


def test_it_listens_on_loopback_only(desk):
    with socket.socket() as other:  # a listener on every address would have this one too
        other.bind(("127.0.0.2", urlsplit(desk.origin).port))
        assert other.getsockname()[0] == "127.0.0.2"


def test_the_secret_leaves_the_address_bar_and_is_in_no_log_page_or_script(page, desk, caplog):
    caplog.set_level(logging.DEBUG)
    secret = desk.address.partition("=")[2]
    page.goto(desk.address)
    assert page.url == f"{desk.origin}/"
    assert page.evaluate("document.cookie") == ""
    assert secret not in page.content() + caplog.text + str(page.context.cookies())


def test_no_change_is_made_without_the_pages_own_token_or_from_another_origin(rig, desk):
    for path in routes(desk, "POST"):
        assert desk.post(path, {"form_token": "guess"}).status_code == 403, path
        assert desk.post(path, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403, path
    assert not is_paused(rig)
    desk.post("/pause")
    assert is_paused(rig)


def test_a_page_on_another_port_can_neither_post_to_it_nor_frame_it(page, rig, desk, site):  # noqa: F811
    desk.visit(page)
    token = f'<input name="form_token" value="{desk.form_token}">'
    form = f'<form method=post action="{desk.origin}/pause">{token}<button>Go</button></form>'
    site.routes["/"] = reply(f'{form}<iframe src="{desk.origin}/jobs"></iframe>')
    elsewhere = page.context.browser.new_context(storage_state=page.context.storage_state()).new_page()
    elsewhere.goto(site.origin)
    assert "captcha-pipeline" not in elsewhere.frames[1].content()
    elsewhere.get_by_role("button").click()
    see(elsewhere, "came from another site's page")
    elsewhere.context.close()
    assert not is_paused(rig)


def test_read_only_shows_everything_and_changes_nothing(rig, make_desk):
    rig.site.inject("post", Reset())
    rig.deliver(rig.site.job("lost"))
    desk = make_desk(rig, read_only=True)
    for path in ("/", "/jobs", "/jobs/job?id=lost", "/settle", "/dead-letters", "/checks"):
        shown = desk.get(path)
        assert (shown.status_code, "Read-only" in shown.text) == (200, True), path
        assert not re.search(r"<button[^>]*>(?!Find)", shown.text), path
    token = re.search(r'name="form_token" value="(.*?)"', desk.get("/settle").text)[1]
    for path in routes(desk, "POST"):
        refused = desk.session.post(desk.origin + path, {"form_token": token})
        assert (refused.status_code, "read-only" in refused.text) == (403, True), path
    assert {desk.get(path).status_code for path in ("/file", "/set-up", "/settle/teach?id=lost")} == {403}
    with pytest.raises(Refused):
        desk.workplace.perform(Pause())
    assert not is_paused(rig)


def test_ids_values_and_the_sites_words_stay_text_and_nothing_comes_from_elsewhere(page, rig, desk):
    rig.site.inject("post", Status(200, "<h1>&lt;img src=x onerror=alert(2)&gt; is odd</h1>"))
    rig.deliver(rig.site.job(job_id := f"=1+1 ../{MARKUP}", fields={"message": MARKUP}))
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    desk.visit(page)
    for path in ("/jobs?id==", "/settle", f"/jobs/job?id={quote(job_id)}", f"/jobs/record?id={quote(job_id)}"):
        policy = page.goto(desk.origin + path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "script-src" not in policy or "unsafe" not in policy
        see(page, MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)
    assert all(url.startswith(f"{desk.origin}/") and not url.endswith("/x") for url in fetched)
    assert "\r\n\"'=1+1" in desk.get("/jobs/export.csv").text


def test_a_decision_is_about_the_post_that_was_shown(rig, desk):
    rig.site.inject("post", Reset(after=True), times=2)
    rig.deliver(rig.site.job("lost"))
    seen = re.search(r'name="job" value="(.*?)"', desk.get("/settle").text)[1]
    question = desk.post("/decide", {"decision": "retry", "job": seen}).url
    rig.operate("resolve", job_id="lost", decision="retry")
    rig.pass_time(100)
    rig.run()
    answer = desk.post(urlsplit(question).path)
    assert "Nothing was done to 1 job" in answer.text
    assert (rig.job("lost").state, len(rig.site.posts())) == ("unknown", 2)


def send(desk, rig, workbook, *attachments):
    files = [("workbook", workbook), *(("attachments", (name, b"%PDF")) for name in attachments)]
    return desk.post(
        "/file", {"pageurl": f"{rig.site.url}/recaptcha_v2"}, files=files, headers={"Referer": f"{desk.origin}/file"}
    )


def test_a_files_name_leads_nowhere_else(rig, desk, tmp_path):
    content = write_workbook(tmp_path / "rows.xlsx", 1).read_bytes()
    for name in (
        "../../../escaped.pdf",
        f"{tmp_path}/escaped.pdf",
        "a/../../../../escaped.pdf",
        r"a\\..\\escaped.pdf",
    ):
        assert "cannot be the name" in send(desk, rig, ("rows.xlsx", content), name).text
    assert "is not a workbook" in send(desk, rig, ("../../escaped.xlsx", content)).text
    assert "Two of the files" in send(desk, rig, ("rows.xlsx", content), "a.pdf", "a.pdf").text
    assert desk.get("/file/..%2F..").status_code == 404
    folder = desk.workplace.uploads.folder
    assert [*tmp_path.rglob("*escaped*"), *folder.parent.parent.rglob("*escaped*"), *folder.iterdir()] == []

    send(desk, rig, ("rows.xlsx", content), "scans/Größe 1.pdf")
    [stored] = folder.rglob("*.pdf")
    assert (stored.parts[-3:], stored.stat().st_mode & 0o777) == (("attachments", "scans", "Größe 1.pdf"), 0o600)


def test_an_upload_past_the_limits_is_refused_before_it_is_read(rig, desk):
    too_many = send(desk, rig, ("rows.csv", b"job_id\n1"), *(f"{number}.pdf" for number in range(MAX_FILES + 200)))
    assert (too_many.status_code, "250 MB in 5,000 files" in too_many.text) == (413, True)
    with socket.create_connection(("127.0.0.1", urlsplit(desk.origin).port)) as connection:
        connection.sendall(f"POST /file HTTP/1.1\r\nHost: x\r\nContent-Length: {MAX_BYTES + 1}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)


def test_old_uploads_are_pruned(rig, desk):
    for name in ("old.csv", "new.csv"):
        send(desk, rig, (name, b"Ref,Name\nR-1,Branch 1\n"))
    uploads = desk.workplace.uploads
    long_ago = time.time() - KEPT_FOR.total_seconds() - 60
    os.utime(uploads.newest_first()[1].folder, (long_ago, long_ago))
    uploads.prune()
    assert [path.name for path in uploads.folder.rglob("*.csv")] == ["new.csv"]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/jobs?state=finished", 400, "succeeded"),
        ("/jobs?since=yesterday", 400, "should look like"),
        ("/jobs?id=%00", 400, "id_start"),
        ("/jobs/job?id=nobody", 404, "No job has the id nobody"),
        ("/checks/check?name=none", 400, "none"),
        ("/confirm/0123", 404, "lapsed"),
    ],
)
def test_a_mistaken_address_gets_a_page_that_names_the_cause(desk, path, status, words):
    shown = desk.get(path)
    assert (shown.status_code, words in shown.text) == (status, True)
