"""Checks in real time, run by `worker` processes: on real form software, and while those workers are being killed."""

import random
from collections import Counter

import pytest

from captcha_pipeline_testing.simulators import Code, Status
from tests.checks.real_forms import RealForms
from tests.checks.watch import Watch, Webhook
from tests.worker.process import workers

BREAKAGES = {  # the fault, and the step and the words that the notice must give
    "django0": ("500", "page", None),
    "django1": ("secret", "post", "We could not verify that you are human."),
    "django2": ("field", "form", '"Phone" is required'),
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
    (tmp_path / "forms").mkdir()
    forms = rig.exits.enter_context(RealForms(tmp_path / "forms"))
    forms.reset(rig, webhook)
    forms.watch({f"{site}{number}": {"every": "4s"} for site in forms.origins for number in range(6)})
    worker = launch(rig).wait_for("worker ready")
    rig.wait_for(lambda: statuses(rig) == {"up": 12})

    for name, (fault, _, _) in BREAKAGES.items():
        forms.set(name, fault)
    rig.wait_for(lambda: len(webhook.accepted) == len(BREAKAGES))
    for notice in webhook.accepted:
        _, step, words = BREAKAGES[notice["name"]]
        assert (notice["status"], notice["step"]) == ("down", step)
        assert words is None or words in notice["text"]

    for name in BREAKAGES:
        forms.set(name, "")
    rig.wait_for(lambda: len(webhook.accepted) == 2 * len(BREAKAGES))
    webhook.accepted.clear()

    forms.server("stop", "django")
    rig.wait_for(lambda: webhook.accepted)
    forms.server("start", "django")
    rig.wait_for(lambda: len(webhook.accepted) == 2)
    rig.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=None)
    rig.wait_for(lambda: len(webhook.accepted) == 3 and statuses(rig) == {"stale": 12})
    rig.provider.clear()
    rig.wait_for(lambda: len(webhook.accepted) == 4)
    worker.stop()

    told = [(notice["incident"], notice["cause"], len(notice["checks"])) for notice in webhook.accepted]
    assert told[:2] == [("opened", "site", 6), ("closed", "site", 6)]
    assert [notice[:2] for notice in told[2:]] == [("opened", "provider"), ("closed", "provider")]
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
    dead = [f"form{number}" for number in range(10, 20)]
    for name in dead:
        rig.site.inject("page", Status(502), times=None, path=watch.path(name))
    kill_each_interval_until(lambda: webhook.accepted and statuses(rig)["down"] == len(dead))
    rig.site.clear()
    kill_each_interval_until(lambda: webhook.accepted[-1]["incident"] == "closed")
    for worker in running:
        worker.stop()

    notices = {notice["notice_id"]: notice for notice in webhook.accepted}.values()
    opening, closing = (notice for notice in notices if notice["cause"] == "site")
    assert (opening["incident"], closing["incident"], closing["checks"]) == ("opened", "closed", dead)
    assert set(Counter((notice["incident_id"], notice["incident"]) for notice in notices).values()) == {1}
    assert set(Counter(post.job_id for post in rig.site.posts()).values()) == {1}
    slots = rig.sql(
        """SELECT name, count(*) AS runs,
                  count(DISTINCT floor(extract(epoch FROM started_at - covered_until) / 10)) AS slots
           FROM captcha_checks JOIN captcha_check_runs ON check_name = name GROUP BY name"""
    )
    assert [row for row in slots if row.runs != row.slots] == []
    results = rig.sql("SELECT result, reason, count(*) FROM captcha_check_runs GROUP BY 1, 2 ORDER BY 3")
    print(f"{len(kills)} kills; runs per check: {Counter(row.runs for row in slots)}; {results}")
