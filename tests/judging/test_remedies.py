"""What a person at the command line is told, and what happens when they act on it."""

import re
import tomllib

import pytest

from captcha_pipeline_testing.simulators import Status
from tests.cli.terminal import command, write_jobs
from tests.support.rig import to_toml


@pytest.fixture
def desk(make_rig, tmp_path, monkeypatch):
    rig = make_rig(target={"failure": None}, breakers={"target_misses": 1}, provider={"threads": 1})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)

    def say(*arguments):
        (tmp_path / "pipeline.toml").write_text(to_toml(rig.table))
        return command(*arguments, "--database-url", rig.conninfo)

    return rig, say


def test_the_rule_that_show_and_the_hold_propose_has_the_next_refusal_retried(desk, tmp_path):
    rig, say = desk
    rig.site.inject("post", Status(403, "<h1>Bad token</h1>"), times=2)
    say("run", write_jobs(tmp_path, rig.site.job("a")))
    texts = [" ".join(say(*arguments).output.split()) for arguments in (["status"], ["show", "a"])]
    [rule] = {re.search(r"add (failure = \{.*?\})", text)[1] for text in texts}

    rig.table["targets"]["site"] |= tomllib.loads(rule)
    assert say("run", write_jobs(tmp_path, rig.site.job("b"))).exit_code == 0
    assert [(post.job_id, post.accepted) for post in rig.site.posts()] == [("a", False), ("b", False), ("b", True)]


def test_a_refusal_in_robots_txt_outlasts_a_new_run_and_an_outage_of_the_file(desk, tmp_path):
    rig, say = desk
    jobs = write_jobs(tmp_path, rig.site.job("a"))
    rig.site.robots = Status(200, "User-agent: captcha-pipeline\nDisallow: /")
    rig.deliver(rig.site.job("a"))
    rig.site.robots = Status(503)
    assert "robots.txt turns captcha-pipeline away" in " ".join(say("run", jobs).output.split())
    assert (rig.job("a").state, rig.site.requests(), rig.provider.tasks()) == ("waiting", [], [])
