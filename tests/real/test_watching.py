"""Checks in real time, run by `worker` processes: on real form software, and while those workers are being killed."""

import json
import random
import sys
from collections import Counter
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline_testing.simulators import Code, Status
from tests.checks.watch import Watch, Webhook
from tests.worker.process import workers

FIELDS = {"name": "Scheduled check", "email": "form-check@example.test", "message": "Automated check at {time}."}
RULES = {
    "django": {"type": "turnstile", "success": {"redirect": "/thanks/"}, "failure": {"selector": ".errorlist"}},
    "flask": {"success": {"text": "We've got it"}, "failure": {"selector": ".field-error"}},
}
BREAKAGES = {  # the fault, and the step and the words that the notice must give
    "django0": ("500", "page", None),
    "django1": ("secret", "post", "We could not verify that you are human."),
    "django2": ("field", "post", "This field is required."),
    "flask0": ("mail", "post", "Internal Server Error"),
    "flask1": ("secret", "post", "The secret parameter is missing."),
}


@pytest.fixture
def launch(tmp_path):
    with workers(tmp_path) as launch:
        yield launch


def statuses(rig):
    return Counter(check["status"] for check in rig.operate("checks")["checks"])


def test_a_dozen_forms_on_django_and_flask(rig, launch, tmp_path):
    webhook = rig.exits.enter_context(Webhook())
    line = [sys.executable, Path(__file__).with_name("watched_sites.py"), f"{rig.provider.url}/siteverify", tmp_path]
    sites = rig.exits.enter_context(Popen(line, stdout=PIPE))
    rig.exits.callback(sites.kill)
    origins = json.loads(sites.stdout.readline())
    rig.table["targets"] = {
        name: {"origins": [origin], "authorization": "Ours", "max_per_minute": 300, **RULES[name]}
        for name, origin in origins.items()
    }
    rig.table["checks"] = {
        f"{name}{number}": {"every": "3s", "pageurl": f"{origin}/{name}{number}/", "fields": FIELDS}
        for name, origin in origins.items()
        for number in range(6)
    }
    rig.settings = Settings.model_validate(rig.table)
    worker = launch(rig, CAPTCHA_PIPELINE_NOTIFY_URL=webhook.url).wait_for("worker ready")
    rig.wait_for(lambda: statuses(rig) == {"up": 12})

    for name, (fault, _, _) in BREAKAGES.items():
        (tmp_path / name).write_text(fault)
    rig.wait_for(lambda: len(webhook.accepted) == len(BREAKAGES))
    for notice in webhook.accepted:
        _, step, words = BREAKAGES[notice["name"]]
        assert (notice["status"], notice["step"]) == ("down", step)
        assert words is None or words in notice["text"]

    for name in BREAKAGES:
        (tmp_path / name).unlink()
    rig.wait_for(lambda: len(webhook.accepted) == 2 * len(BREAKAGES))
    rig.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=None)
    rig.wait_for(lambda: len(webhook.accepted) == 2 * len(BREAKAGES) + 12)
    worker.stop()

    for name in rig.table["checks"]:
        told = [status for about, status in webhook.changes() if about == name]
        assert told == (["down", "up", "stale"] if name in BREAKAGES else ["stale"])
    assert not (tmp_path / "tickets").exists()
    assert "s3cr3t" not in "".join(worker.lines)


def test_fifty_checks_and_three_workers_that_are_killed(make_rig, launch):
    timing = {"solve_deadline": 2, "http_timeout": 1.5, "visibility_timeout": 7, "task_lifetime": 4}
    rig = make_rig(timing=timing, simulate={"threads": 20, "solve_time": 0.2})
    webhook = rig.exits.enter_context(Webhook())
    watch = Watch(rig, webhook, {f"form{number}": {"every": "10s"} for number in range(50)})
    running, chance, kills = [launch(rig).wait_for("worker ready") for _ in range(3)], random.Random(18), []

    def kill_each_interval_until(condition):
        """Each kill falls among the runs of an interval, and the next waits for a whole interval without one."""
        for _ in range(6):
            if condition():
                return
            loads = len(rig.site.requests("page")) + chance.randint(5, 40)
            rig.wait_for(lambda: len(rig.site.requests("page")) >= loads)  # noqa: B023
            kills.append(running.pop(chance.randrange(3)))
            kills[-1].kill()
            running.append(launch(rig).wait_for("worker ready"))
            rig.wait_for(lambda: len(rig.site.requests("page")) >= loads + 95)  # noqa: B023
        pytest.fail("six kills came and went")

    kill_each_interval_until(lambda: statuses(rig) == {"up": 50})
    broken = rig.site.inject("page", Status(502), times=None, path=watch.path("form7"))
    kill_each_interval_until(lambda: ("form7", "down") in webhook.changes())
    rig.site.clear(broken)
    kill_each_interval_until(lambda: ("form7", "up") in webhook.changes())
    for worker in running:
        worker.stop()

    assert watch.changes() == [("form7", "down"), ("form7", "up")]
    assert set(Counter(post.job_id for post in rig.site.posts()).values()) == {1}
    slots = rig.sql(
        """SELECT name, count(*) AS runs,
                  count(DISTINCT floor(extract(epoch FROM started_at - covered_until) / 10)) AS slots
           FROM captcha_checks JOIN captcha_check_runs ON check_name = name GROUP BY name"""
    )
    assert [row for row in slots if row.runs != row.slots] == []
    results = rig.sql("SELECT result, reason, count(*) FROM captcha_check_runs GROUP BY 1, 2 ORDER BY 3")
    print(f"{len(kills)} kills; runs per check: {Counter(row.runs for row in slots)}; {results}")
