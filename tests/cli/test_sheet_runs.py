"""What `run` says and does around a sheet's jobs."""

import csv
import shlex
from pathlib import Path

import pytest

from captcha_pipeline.operations.actions import operate
from captcha_pipeline_testing.simulators import Reset, Status
from tests.cli.terminal import command, json_lines, words
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal
from tests.support.rig import to_toml

REFUSED = Status(422, '<p role="alert">Unknown customer.</p>')


@pytest.fixture
def desk(make_rig, tmp_path, monkeypatch):
    """Makes a rig whose `file` runs a sheet, in a folder of its own."""

    def desk(target=(), **tables):
        rig = make_rig(target={"invalid": {"status": [422]}, **dict(target)}, **tables)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
        monkeypatch.setenv("CAPTCHA_PIPELINE_DATABASE_URL", rig.conninfo)

        def file(sheet, *flags, page=f"{rig.site.url}/recaptcha_v2", input=None):
            Path("pipeline.toml").write_text(to_toml(rig.table))
            Path("jobs.csv").write_text(sheet)
            return command("run", "jobs.csv", "--pageurl", page, *flags, input=input)

        rig.file = file
        return rig

    return desk


def results(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return [row[-5:-1] for row in csv.reader(file)][1:]


def offered(result):
    """The commands that a run ends with, as arguments."""
    return [shlex.split(line)[1:] for line in result.stderr.splitlines() if line.startswith("  captcha-pipeline")]


def test_columns_that_the_form_lacks_are_named_with_the_nearest_field(desk):
    rig = desk()
    result = rig.file("job_id,emial,Notes\na,x,\nb,,private\n")
    assert all(word in result.stderr for word in ('"emial"', "Email", '"Notes"', "--ignore"))
    assert (result.exit_code, rig.site.posts(), len(rig.site.requests("page"))) == (2, [], 1)


def test_a_look_that_fails_costs_no_job_an_attempt(desk):
    rig = desk()
    rig.site.inject("page", Status(503))
    result = rig.file("job_id,name\na,Ada\n", "--json")
    assert "were not compared" in result.stderr
    assert (result.exit_code, json_lines(result)[0]["attempts"]) == (0, 1)


def test_the_look_takes_a_turn_and_is_not_made_without_one(desk):
    rig = desk(target={"max_per_minute": 1})
    event = {"action": "compare", "job": rig.site.job(fields={"nme": ""})}

    first, second = (operate(rig.pipeline, event) for _ in range(2))
    assert (first["unknown_fields"], second["problem"]["reason"]) == ({"nme": "Name"}, "target_rate")
    rig.deliver(rig.site.job("a"))
    assert (rig.job("a").state, len(rig.site.requests())) == ("waiting", 1)


def test_the_commands_that_a_run_offers_finish_the_sheet(desk):
    rig = desk()
    rig.site.inject("post", REFUSED, job_id="a")
    rig.site.inject("post", REFUSED, job_id="b")
    rig.site.inject("post", Reset(after=True), job_id="c d")
    result = rig.file("job_id,Client\na,x\nb,x\nc d,x\ne,x\n", "--map", "Client=name", "--out", "out.csv")
    assert "2 failed a, b Unknown customer." in words(result.stdout)
    posted, _not_posted, corrected, _unchanged = offered(result)

    assert command(*posted).exit_code == 0
    Path("out.csv").write_text(Path("out.csv").read_text().replace(",x,failed", ",y,failed"))
    assert command(*corrected).exit_code == 0
    assert [row[0] for row in results("out-2.csv")] == ["succeeded"] * 4
    filed = sorted((post.job_id, post.value("name")) for post in rig.site.accepted())
    assert filed == [("a", "y"), ("b", "y"), ("c d", "x"), ("e", "x")]


def test_after_a_hold_the_edited_rows_are_posted_as_edited_and_limit_starts_no_other(desk):
    rig = desk()
    sheet = "job_id,name\n" + "".join(f"{number},x\n" for number in range(4))
    rig.site.robots = "User-agent: captcha-pipeline\nDisallow: /\n"
    result = rig.file(sheet, "--out", "out.csv")
    assert (result.exit_code, results()) == (3, [["waiting", "target_held", "", ""]] * 4)
    assert "site is held: " in result.stderr
    resume, again = offered(result)

    rig.site.robots = None
    assert (command(*again).exit_code, rig.site.posts()) == (3, [])
    assert command(*resume).exit_code == 0
    for flags, filed in ((["--limit", "1"], "0"), (["--limit", "2"], "012"), ([], "0123")):
        assert rig.file(sheet.replace(",x", ",y"), *flags).exit_code == 0
        assert sorted(post.job_id for post in rig.site.posts()) == list(filed)
    assert {post.value("name") for post in rig.site.posts()} == {"y"}


def test_a_site_that_stays_down_ends_the_run_with_its_jobs_waiting(desk):
    rig = desk(breakers={"target_failures": 1, "max_doublings": 0})
    rig.site.inject("page", Status(502), times=None)
    result = rig.file("job_id,name\na,x\n", "--json")
    assert (result.exit_code, json_lines(result)[0]["state"], rig.provider.submits()) == (3, "waiting", [])
    assert "site still fails, so this run gave up on it: " in result.stderr


@pytest.mark.parametrize(("password", "status"), [(PASSWORD, 0), ("wrong", 3)])
def test_a_sheet_with_files_is_filed_at_a_portal_after_one_sign_in(desk, monkeypatch, password, status):
    rig = desk()
    portal = rig.exits.enter_context(SimulatedPortal(rig.provider, steps=1))
    rig.table["targets"] = {"portal": portal.target()}
    monkeypatch.setenv(PASSWORD_ENV, password)
    Path("scans").mkdir()
    Path("scans/a.pdf").write_text("report")
    sheet = "job_id,Reference,files.Report\na,R-1,a.pdf\n"
    assert rig.file(sheet, page=f"{portal.url}/file").exit_code == 2
    assert portal.requests() == rig.provider.requests() == []

    assert rig.file(sheet, "--files-dir", "scans", page=f"{portal.url}/file").exit_code == status
    assert len(portal.requests("sign_in")) == 1
    assert [filing.files["report"][0][0] for filing in portal.filings()] == ["a.pdf"] * (not status)
