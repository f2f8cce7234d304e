"""Commands on a local database."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from captcha_pipeline_cli.views import decisions, job_report
from captcha_pipeline_testing.simulators import Code, Refuse, Reset, Status
from tests.cli.terminal import command, json_lines, words
from tests.support.rig import to_toml

PROGRAM = (sys.executable, "-m", "captcha_pipeline_cli")


@pytest.fixture
def rig(make_rig, tmp_path, monkeypatch):
    """In a folder with no settings, and without a key."""
    monkeypatch.chdir(tmp_path)
    rig = make_rig(provider={"max_attempts": 1})
    rig.command = lambda *arguments: command(*arguments, "--database-url", rig.conninfo)
    return rig


@pytest.fixture
def configured(rig, tmp_path, monkeypatch):
    (tmp_path / "pipeline.toml").write_text(to_toml(rig.table))
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    return rig


@pytest.fixture
def mixed(rig):
    rig.site.inject("post", Refuse(), job_id="refused")
    rig.site.inject("post", Reset(), job_id="doubtful")
    for job in (rig.site.job("good", "turnstile"), rig.site.job("refused"), rig.site.job("doubtful")):
        rig.deliver(job)
    rig.command("pause")
    rig.deliver(rig.site.job("held"))
    rig.deliver(rig.site.job("good"))
    return rig


def test_status_counts_jobs_and_says_what_holds_them_back(mixed, tmp_path):
    lines = words(mixed.command("status").stdout)
    assert lines[1:4] == ["recaptcha_v2 1 0 0 0 1 1 0 0", "turnstile 0 0 0 1 0 0 0 0", "all 1 0 0 1 1 1 0 0"]
    assert "The pipeline is paused: paused by an operator" in lines
    assert " good conflict " in lines[-1]
    assert json_lines(mixed.command("status", "--json"))[0]["threads"] is None
    (tmp_path / "pipeline.toml").write_text("[provider]\nthreads = 40")
    assert "all 1 0 0 1 1 1 0 0 of 40" in words(mixed.command("status").stdout)


def test_show_gives_the_history_and_no_field_value(mixed):
    text = mixed.command("show", "good").stdout
    assert f"receipt {mixed.site.reference('good')}" in words(text)
    assert ("conflict" in text, "Lovelace" in text) == (True, False)
    history = json_lines(mixed.command("show", "good", "--json"))[0]["history"]
    assert [(step["state"], step["seconds"] is None) for step in history] == [
        ("solving", False),
        ("posting", False),
        ("succeeded", True),
    ]


def test_results_hold_every_state_and_can_be_filtered(mixed):
    def ids(*filters):
        return [job["job_id"] for job in json_lines(mixed.command("results", "--json", *filters))]

    assert ids() == ids("--target", "site") == ["good", "refused", "doubtful", "held"]
    assert ids("--only", "FAILED") == ids("--reason", "post_refused") == ["refused"]
    assert (ids("--type", "turnstile"), ids("--target", "other")) == (["good"], [])
    mistaken = mixed.command("results", "--csv", "--reason", "bad luck")
    assert (mistaken.exit_code, mistaken.stdout) == (2, "")


def test_resolving_and_cancelling_change_what_the_site_gets(mixed):
    assert mixed.command("resolve", "good", "--retry").exit_code == 2
    assert mixed.command("resolve", "doubtful", "--retry").exit_code == 0
    assert mixed.command("cancel", "held").stdout == "Cancelled 1 job.\n"
    assert mixed.command("resume").exit_code == 0
    mixed.run()
    assert [post.job_id for post in mixed.site.accepted()] == ["good", "doubtful"]


def test_users_text_stays_text_in_a_spreadsheet_and_a_terminal(rig):
    ids = ["=1+1", "+1", "-2", "@SUM(A1)", "[red]Zoë, 東京[/red]", "00420"]
    for job_id in ids:
        rig.deliver(rig.site.job(job_id))
    rig.sql("UPDATE captcha_results SET receipt = %s", "\t=cmd\x1b[2J\r\n")
    rows = list(csv.DictReader(io.StringIO(rig.command("results", "--csv").stdout)))
    assert [row["job_id"] for row in rows] == ["'=1+1", "'+1", "'-2", "'@SUM(A1)", *ids[4:]]
    assert rows[0]["receipt"] == r"\t=cmd\x1b[2J\r\n"
    assert words(rig.command("results").stdout)[5] == rf"{ids[4]} succeeded accepted 200 1 \t=cmd\x1b[2J\r\n"
    assert [job["job_id"] for job in json_lines(rig.command("results", "--json"))] == ids


def test_an_ascii_locale_and_a_closed_pipe_show_no_traceback(rig):
    rig.deliver(rig.site.job("東京"))
    line = [*PROGRAM, "results", "--database-url", rig.conninfo]
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reading, writing = os.pipe()
    os.close(reading)
    table, sheet, piped = (
        subprocess.Popen([*line, *flags], env=locale, stdout=stdout, stderr=subprocess.PIPE)
        for flags, stdout in (((), subprocess.PIPE), (("--csv",), subprocess.PIPE), (("--csv",), writing))
    )
    os.close(writing)
    assert (b"succeeded" in table.communicate()[0], table.returncode) == (True, 0)
    assert "\r\n東京,succeeded".encode() in sheet.communicate()[0]
    assert (piped.communicate()[1], piped.returncode) == (b"", 141)


def test_ctrl_c_during_a_trial_solve_leaves_its_slot_to_the_sweeper(configured):
    rig = configured
    poll = rig.provider.hold("poll")
    line = [*PROGRAM, "check", f"{rig.site.url}/turnstile", "--solve", "--database-url", rig.conninfo]
    process = subprocess.Popen(
        line, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    poll.wait()
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1].splitlines()[-1], process.returncode) == (b"Interrupted.", 130)
    assert rig.sql("SELECT orphaned, closed_at FROM captcha_tasks") == [(True, None)]


def test_check_shows_the_form_and_solves_only_when_asked(configured):
    rig, page = configured, f"{configured.site.url}/recaptcha_v3"
    lines = words(rig.command("check", page).stdout)
    assert "Widget recaptcha_v3, sitekey simulated-v3-site-key, action contact" in lines
    assert "topic select has default general | billing" in lines
    assert rig.provider.requests() == []
    solved = rig.command("check", page, "--solve")
    assert (solved.exit_code, "Solved in" in solved.stdout, len(rig.provider.tasks())) == (0, True, 1)
    assert rig.command("check", f"{rig.site.url}/absent").exit_code == 1
    rig.provider.inject("submit", Code("ERROR_WRONG_USER_KEY"))
    assert rig.command("check", page, "--solve").exit_code == 3


def test_doctor_fails_only_for_a_problem(configured, monkeypatch):
    assert configured.command("doctor").exit_code == 0
    monkeypatch.setenv("CAPTCHAAI_THREADS", "6")
    result = configured.command("doctor")
    assert result.exit_code == 1
    assert "problem threads the plan has 5 (0 in use), and provider.threads is 6. Lower it to 5." in words(
        result.stdout
    )


def test_status_shows_each_target_and_a_command_that_lifts_its_hold(configured, monkeypatch):
    rig = configured
    monkeypatch.setenv("CAPTCHA_PIPELINE_DATABASE_URL", rig.conninfo)
    assert "Did you mean site?" in command("pause", "--target", "sight").stderr
    assert command("pause", "--target", "site").exit_code == 0  # before its first job
    rig.deliver(rig.site.job("held"))
    rig.pass_time(3720)
    lines = words(command("status").stdout)
    assert "site 1 0 0 0 0 0 0 1 h 2 min never paused" in lines
    assert (lines[-3], rig.site.requests()) == ("site is paused: paused by an operator", [])
    assert command(*lines[-1].partition("captcha-pipeline ")[2].split()).stdout == "Resumed. Lifted: pause:site.\n"
    rig.run()
    assert re.search(r"site 0 0 0 1 0 0 0 - [-\d]+ [:\d]+ UTC$", words(command("status").stdout)[-1])


def test_resuming_a_target_leaves_the_pause_and_shows_no_password(mixed):
    text = mixed.command("resume", "--target", "site").stdout
    assert text.endswith("still paused, until `captcha-pipeline resume --database-url URL`.\n")


def test_show_and_results_give_the_sites_words_and_a_rule_for_them(rig):
    rig.site.inject("post", Status(200, "<h1>=We have it</h1>"))
    rig.deliver(rig.site.job("odd"))
    rule = '{ text = "=We have it" }'
    shown = words(rig.command("show", "odd").stdout)
    assert "site_message =We have it" in shown
    assert [line.partition(f" = {rule} #")[0] for line in shown[-3:]] == ["success", "invalid", "failure"]
    table = rig.command("results")
    assert (table.stdout.endswith("  =We have it\n"), table.stderr.endswith(f"{rule}\n")) == (True, True)
    [row] = csv.DictReader(io.StringIO(rig.command("results", "--csv").stdout))
    [job] = json_lines(rig.command("results", "--json"))
    assert (row["site_message"], job["site_message"], job["suggested_rule"]) == ("'=We have it", "=We have it", rule)


def test_the_table_of_results_is_printed_a_page_at_a_time(capsys, monkeypatch):
    def page(**values):
        job = SimpleNamespace(as_json=lambda: dict.fromkeys((*job_report.COLUMNS, "metadata")) | values)
        return SimpleNamespace(jobs=[job])

    def pages(backend, query):
        yield page(job_id="a", state="waiting")
        assert words(capsys.readouterr().out)[1] == "a waiting"
        yield page(job_id="a-longer-id", state="failed")

    monkeypatch.setattr(job_report, "pages", pages)
    job_report.results(SimpleNamespace(open=nullcontext), {}, as_json=False, as_csv=False)
    assert capsys.readouterr().out == "a-longer-id  failed\n"


def test_resolving_in_bulk_goes_on_past_a_job_that_it_refuses(make_rig, tmp_path, monkeypatch):
    rig = make_rig(breakers={"target_misses": 0})
    monkeypatch.setattr(decisions, "MAX_PAGE", 2)
    rig.site.inject("post", Status(200, "?"), times=4)
    for job_id in "abcd":
        rig.deliver(rig.site.job(job_id))

    def resolve(*arguments, **options):
        return command("resolve", *arguments, "--database-url", rig.conninfo, **options)

    ids = tmp_path / "ids.txt"
    ids.write_bytes(b"a\n\x00\n")
    assert "ids.txt, line 2: a job id should be" in resolve("--from", ids, "--posted").stderr
    assert [
        resolve("a", *flags).exit_code for flags in ([], ["--posted", "--retry"], ["--retry", "--receipt", "1"])
    ] == [2] * 3
    ids.write_bytes(b"\xef\xbb\xbfa \r\n\r\nabsent\r\nb\r\na")
    result = resolve("c", "--from", ids, "--not-posted")
    assert (result.exit_code, result.stdout[:27]) == (1, "3 jobs now count as failed.")
    assert "no job has the id absent" in result.stderr
    assert resolve("--from", "-", "--posted", "--receipt", "F-7", input="d\n").exit_code == 0
    rig.deliver(rig.site.job("a", fields={"name": "Corrected"}))
    assert [post.value("name") for post in rig.site.accepted()] == ["Corrected"]
    assert [(row.job_id, row.receipt) for row in rig.results()] == [("a", rig.site.reference("a")), ("d", "F-7")]
