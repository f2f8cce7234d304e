import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.config.maintenance import Maintenance
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.incidents import Blame
from captcha_pipeline.model.job import Job
from captcha_pipeline.rules.run_results import SITE_FAULTS
from captcha_pipeline_testing.simulators import Code, Refuse, Status, Unsolvable
from tests.checks.watch import INTERVAL
from tests.cli.terminal import command, json_lines, words
from tests.support.rig import to_toml

HOW_TO = Path(__file__).parents[2] / "docs/how-to/scheduled-check.md"


@pytest.fixture
def checks(cli):
    return lambda watch, *arguments, **tables: cli(watch, "checks", *arguments, **tables)


def test_the_list_puts_the_worst_first_with_a_strip_of_runs(make_watch, checks):
    watch = make_watch({"about": {}, "contact": {}})
    watch.work()
    watch.provider.inject("submit", Unsolvable(), times=2)
    watch.intervals()
    page = '<ul class="errorlist"><li>Closed \x1b[31mtoday</li></ul>'
    watch.site.inject("post", Status(200, page), times=None, path=watch.path("contact"))
    watch.intervals(2)

    _, contact, about = words(checks(watch).stdout)
    assert re.fullmatch(r"contact down .* \.\?XX .* 33.33% 33.33% post_refused: Closed .*today", contact)
    assert re.fullmatch(r"about up .* \.\?\.\. .* 100% 100%", about)
    one = checks(watch, "contact").stdout
    assert "Failed step post" in words(one)
    assert (len(re.findall(r"check-contact-\S+$", one, re.MULTILINE)), "\x1b" in one + contact) == (4, False)

    lines = json_lines(checks(watch, "--json"))
    assert [(line["name"], line["status"], "runs" in line) for line in lines] == [
        ("about", "up", False),
        ("contact", "down", False),
    ]
    [line] = json_lines(checks(watch, "contact", "--json"))
    reference = HOW_TO.read_text()
    assert [key for key in (*line, *line["runs"][0], *watch.webhook.accepted[0]) if f"`{key}`" not in reference] == []


def test_a_run_by_hand_needs_no_worker_starts_nothing_else_and_exits_with_its_result(make_watch, checks):
    watch = make_watch({"contact": {"failures_before_alarm": 1}, "signup": {}})
    watch.pipeline.process(Delivery("m1", json.dumps(watch.site.job())), may_start=False)
    watch.site.inject("post", Refuse())
    failed = checks(watch, "--run", "contact")
    assert (failed.exit_code, watch.webhook.incidents()) == (1, ["opened site: contact"])
    assert "the form was refused" in failed.stdout

    watch.provider.inject("submit", Unsolvable())
    assert checks(watch, "--run", "contact").exit_code == 3
    passed = checks(watch, "--run", "contact", "--json")
    assert (passed.exit_code, json_lines(passed)[0]["result"]) == (0, "passed")
    assert watch.webhook.incidents() == ["opened site: contact", "closed site: contact"]
    assert {request.path for request in watch.site.requests()} == {watch.path("contact")}


def test_a_recovery_by_hand_is_announced_though_the_shell_has_no_notify_url(make_watch, checks):
    watch = make_watch({"contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse())
    watch.work()
    assert checks(watch, "--run", "contact", notify_url=None).exit_code == 0
    watch.work()
    assert watch.webhook.incidents() == ["opened site: contact", "closed site: contact"]


def test_a_run_by_hand_does_not_wait_for_a_key(watch, checks):
    watch.provider.inject("submit", Code("ERROR_KEY_DOES_NOT_EXIST"))
    stopped = checks(watch, "--run", "contact")
    assert (stopped.exit_code, watch.site.posts()) == (3, [])
    assert "Reason account_error" in words(stopped.stdout)


def test_the_exit_status_can_say_that_a_check_is_down_or_that_nobody_knows(make_watch, checks):
    watch = make_watch({"about": {}, "contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse(), path=watch.path("contact"))
    watch.work()
    exits = [checks(watch, *flags).exit_code for flags in ([], ["--fail-if-down"], ["about", "--fail-if-down"])]
    assert exits == [0, 1, 0]
    watch.rig.pass_time(4 * INTERVAL)
    assert checks(watch, "--fail-if-down").exit_code == 3


def test_a_range_and_the_status_page_tell_of_an_incident_and_the_page_quotes_nobody(make_watch, checks, tmp_path):
    watch = make_watch({"about": {}, "contact": {"failures_before_alarm": 1, "fields": {"name": "Private value"}}})
    refusal = Status(200, '<ul class="errorlist"><li>Secret words</li></ul>')
    watch.site.inject("post", refusal, path=watch.path("contact"))
    watch.work()
    watch.intervals()
    lines = words(checks(watch, "--since", "2d").stdout)
    assert [line for line in lines if re.match(r"contact up 50% 1 1 0 _+[xX._]+$", line)]
    assert [line for line in lines if line.endswith(f"10 min Check contact down at {watch.site.url} post_refused")]
    [earlier] = json_lines(checks(watch, "contact", "--since", "3d", "--until", "2d", "--json"))
    assert (earlier["checks"][0]["uptime"], earlier["checks"][0]["runs"], earlier["incidents"]) == (None, [], [])

    assert checks(watch, "--html", tmp_path / "status.html").exit_code == 0
    page = (tmp_path / "status.html").read_text()
    assert [text for text in ("All checks pass", "50% uptime", "Down: contact", "for 10 min") if text not in page] == []
    assert [text for text in ("Private", "Secret", "127.0.0.1", "<script", "src=", "href=") if text in page] == []


def test_status_counts_checks_with_or_without_the_settings(make_watch, cli, tmp_path, monkeypatch):
    watch = make_watch({"about": {}, "contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse(), path=watch.path("contact"))
    watch.work()
    monkeypatch.chdir(tmp_path)
    for result in command("status", "--database-url", watch.rig.conninfo), cli(watch, "status"):
        assert re.search(r"^site .* UTC +1 down, 1 up$", result.stdout, re.MULTILINE)
        assert re.search(r"^contact +down .* post_refused .*the form was refused", result.stdout, re.MULTILINE)
    watch.rig.pass_time(4 * INTERVAL)
    assert watch.rig.operate("status")["checks"] == {"stale": 2}


def test_asking_twice_joins_the_run_that_is_under_way(watch):
    first, second = (watch.rig.operate("checks", name="contact", run=True) for _ in range(2))
    assert (first["joined"], second) == (False, {"run_id": first["run_id"], "joined": True})
    watch.work()
    assert len(watch.site.posts()) == 1


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["contcat"], "no check is named contcat. Did you mean contact?"),
        (["--run", "other"], "no check is named other. Declare it"),
        (["contact", "--run", "contact"], "Give only one of"),
        (["--since", "last week"], "should be a time ago such as 7d"),
        (["--since", "1d", "--until", "2d"], "the range is empty"),
        (["--until", "2001-01-01"], "runs are kept for 90 days"),
        (["--html", "/no/such/folder/status.html"], "status.html was not written: No such file"),
    ],
)
def test_a_mistake_is_named(watch, checks, arguments, error):
    result = checks(watch, *arguments)
    assert (result.exit_code, error in result.stderr) == (2, True)


def test_a_webhook_can_be_tried_without_an_outage(watch, cli):
    assert (cli(watch, "doctor").exit_code, watch.webhook.received) == (0, [])
    watch.webhook.answers = [404]
    refused = cli(watch, "doctor", "--notify")
    assert (refused.exit_code, "notify_url answered 404" in refused.stdout) == (1, True)
    assert cli(watch, "doctor", "--notify").exit_code == cli(watch, "checks", "--test-notify").exit_code == 0
    assert [list(notice) for notice in watch.webhook.accepted] == [["text"]] * 2
    unset = [line.split()[:2] for line in cli(watch, "doctor", notify_url=None).stdout.splitlines()[-2:]]
    assert unset == [["warning", "notify_url"], ["warning", "heartbeat_url"]]
    assert "No notify_url is set" in cli(watch, "doctor", "--notify", notify_url=None).stdout


def test_the_how_to_leads_to_a_passing_check(rig, webhook, tmp_path, monkeypatch):
    text = HOW_TO.read_text().replace("https://app.example.test/contact", f"{rig.site.url}/recaptcha_v2")
    text = text.replace("https://app.example.test", rig.site.url)
    first, *others = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert len(Settings.model_validate(tomllib.loads("".join([first, *others]))).checks) == 2
    monkeypatch.chdir(tmp_path)
    Path("pipeline.toml").write_text(to_toml(rig.table | tomllib.loads(first)))
    values = {"CAPTCHAAI_API_KEY": rig.key, "CAPTCHA_PIPELINE_NOTIFY_URL": webhook.url}

    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, first, *rest = shlex.split(line, comments=True)
        if program == "export":
            name = first.partition("=")[0]
            monkeypatch.setenv(name, values.get(name, webhook.url))
        elif first != "worker":  # tests/worker starts one with no queue
            result = command(first, *rest, "--database-url", rig.conninfo)
            assert result.exit_code == 0, result.output
    assert {post.value("email") for post in rig.site.accepted()} == {"form-check@example.test"}
    assert (len(webhook.accepted), "All checks pass" in Path("status.html").read_text()) == (1, True)


def test_the_how_to_has_every_key_cause_and_fault():
    keys = [*(Check.model_fields.keys() - Job.model_fields.keys()), *Maintenance.model_fields, *SITE_FAULTS, *Blame]
    assert [key for key in keys if f"`{key}`" not in HOW_TO.read_text()] == []
