import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import Job
from captcha_pipeline.rules.check_rules import _SITE_FAULTS
from captcha_pipeline_functions.check_metrics import publish_checks
from captcha_pipeline_testing.simulators import Refuse, Status, Unsolvable
from tests.checks.watch import INTERVAL
from tests.cli.terminal import command, json_lines, words
from tests.support.rig import to_toml

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def checks(tmp_path, monkeypatch):
    """The command, on a watch's settings and database."""

    def checks(watch, *arguments, **tables):
        (tmp_path / "pipeline.toml").write_text(to_toml({k: v for k, v in (watch.rig.table | tables).items() if v}))
        monkeypatch.setenv("CAPTCHAAI_API_KEY", watch.rig.key)
        return command(
            "checks", *arguments, "--config", tmp_path / "pipeline.toml", "--database-url", watch.rig.conninfo
        )

    return checks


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
    reference = (DOCS / "reference/checks.md").read_text()
    assert [key for key in (*line, *line["runs"][0], *watch.webhook.accepted[0]) if f"`{key}`" not in reference] == []


def test_a_run_by_hand_needs_no_worker_starts_nothing_else_and_exits_with_its_result(make_watch, checks):
    watch = make_watch({"contact": {"failures_before_alarm": 1}, "signup": {}})
    watch.pipeline.process(Delivery("m1", json.dumps(watch.site.job())), may_start=False)
    watch.site.inject("post", Refuse())
    failed = checks(watch, "--run", "contact")
    assert (failed.exit_code, watch.webhook.changes()) == (1, [("contact", "down")])
    assert "the form was refused" in failed.stdout

    watch.provider.inject("submit", Unsolvable())
    assert checks(watch, "--run", "contact").exit_code == 3
    passed = checks(watch, "--run", "contact", "--json")
    assert (passed.exit_code, json_lines(passed)[0]["result"]) == (0, "passed")
    assert watch.changes() == watch.webhook.changes() == [("contact", "down"), ("contact", "up")]
    assert {request.path for request in watch.site.requests()} == {watch.path("contact")}


def test_a_recovery_by_hand_is_announced_though_the_shell_has_no_notify_url(make_watch, checks):
    watch = make_watch({"contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse())
    watch.work()
    assert checks(watch, "--run", "contact", notify_url=None).exit_code == 0
    watch.work()
    assert watch.webhook.changes() == [("contact", "down"), ("contact", "up")]


def test_a_run_by_hand_does_not_wait_for_a_resume(watch, checks):
    watch.rig.operate("pause")
    paused = checks(watch, "--run", "contact")
    assert (paused.exit_code, watch.site.requests()) == (3, [])
    assert "Reason paused" in words(paused.stdout)

    watch.rig.pass_time(2 * INTERVAL)
    watch.rig.operate("resume")
    assert (checks(watch, "--run", "contact").exit_code, len(watch.site.posts())) == (0, 1)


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
    ],
)
def test_a_mistake_is_named(watch, checks, arguments, error):
    result = checks(watch, *arguments)
    assert (result.exit_code, error in result.stderr) == (2, True)


def test_a_webhook_can_be_tried_without_an_outage(watch, checks):
    watch.webhook.answers = [404]
    refused = checks(watch, "--test-notify")
    assert (refused.exit_code, refused.stderr) == (2, "notify_url answered 404. Check the webhook's address.\n")
    assert (checks(watch, "--test-notify").exit_code, list(watch.webhook.accepted[0])) == (0, ["text"])
    assert "No notify_url is set" in checks(watch, "--test-notify", notify_url=None).stderr


def test_metrics_name_the_check_and_a_stale_one_claims_no_recovery(make_watch, capsys):
    def published():
        capsys.readouterr()
        publish_checks(watch.pipeline, Deadline.after(10))
        found = {}
        for line in map(json.loads, capsys.readouterr().out.splitlines()):
            [block] = line["_aws"]["CloudWatchMetrics"]
            found |= {(line["check"], metric["Name"]): line[metric["Name"]][0] for metric in block["Metrics"]}
        return found

    watch = make_watch({"contact": {"failures_before_alarm": 1}, "signup": {}})
    watch.site.inject("page", Status(502), path=watch.path("contact"))
    watch.work()
    statuses = {("contact", "CheckDown"): 1, ("contact", "CheckStale"): 0}
    statuses |= {("signup", "CheckDown"): 0, ("signup", "CheckStale"): 0}
    first = published()
    assert statuses.items() <= first.items()
    assert all(first["signup", f"Check{step}Time"] > 0 for step in ("Page", "Solve", "Post"))
    assert ("contact", "CheckPostTime") not in first
    assert published() == statuses

    watch.rig.pass_time(4 * INTERVAL)
    assert published() == {("contact", "CheckStale"): 1, ("signup", "CheckStale"): 1}


def test_the_how_to_leads_to_a_passing_check(rig, webhook, tmp_path, monkeypatch):
    text = (DOCS / "how-to/scheduled-check.md").read_text()
    text = text.replace("https://app.example.test/contact", f"{rig.site.url}/recaptcha_v2")
    table = tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)))
    table["targets"]["contact"]["origins"] = [rig.site.url]
    monkeypatch.chdir(tmp_path)
    Path("pipeline.toml").write_text(to_toml(rig.table | table))
    values = {"CAPTCHAAI_API_KEY": rig.key, "CAPTCHA_PIPELINE_NOTIFY_URL": webhook.url}

    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, first, *rest = shlex.split(line)
        if program == "export":
            name = first.partition("=")[0]
            monkeypatch.setenv(name, values[name])
        elif first != "worker":  # tests/worker starts one with no queue
            result = command(first, *rest, "--database-url", rig.conninfo)
            assert result.exit_code == 0, result.output
    [post] = rig.site.accepted()
    assert (post.value("email"), len(webhook.accepted)) == ("form-check@example.test", 1)
    assert "up, since" in result.stdout


def test_the_reference_has_every_key_and_each_of_the_sites_faults():
    reference = (DOCS / "reference/checks.md").read_text()
    keys = [*(Check.model_fields.keys() - Job.model_fields.keys()), *_SITE_FAULTS]
    assert [key for key in keys if f"`{key}`" not in reference] == []
