"""Fifty checks, three sweepers that race, and kills at the worst moments."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, Popen

from captcha_pipeline_testing.simulators import Refuse, Status
from tests.checks.watch import INTERVAL
from tests.support.rig import to_toml

NAMES = [f"form{number}" for number in range(50)]
DEAD = NAMES[10:30]


def test_each_due_run_starts_once_and_each_incident_opens_and_closes_once(make_watch, tmp_path):
    watch = make_watch({name: {"failures_before_alarm": 1} for name in NAMES})
    rig, config = watch.rig, tmp_path / "pipeline.toml"
    config.write_text(to_toml(rig.table))
    line = [sys.executable, Path(__file__).with_name("sweeper.py"), config, rig.conninfo]
    sweepers = [rig.exits.enter_context(Popen(line, stdin=PIPE, stdout=PIPE, text=True)) for _ in range(3)]

    def race(fate="live"):
        """The three sweep at once. Returns how many died."""
        for sweeper in sweepers:
            print(fate, file=sweeper.stdin, flush=True)
        answers = Counter(sweeper.stdout.readline() for sweeper in sweepers)
        assert answers.keys() <= {"swept\n", "killed\n"}
        return answers["killed\n"]

    def work():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: list(iter(watch.pipeline.run_next, False)), range(4)))

    for name in DEAD:
        watch.site.inject("page", Status(502), path=watch.path(name))
    watch.site.inject("post", Refuse(), path=watch.path("form7"))
    assert race("starting") == 3
    race()
    work()
    assert race("announcing") == 3
    assert race("notified") == 2  # one for each notice

    rig.pass_time(INTERVAL)
    race()
    race()
    work()
    assert race("announcing") == 3
    assert race("notified") == 2
    rig.pass_time(INTERVAL / 2)
    race()

    loads = Counter(request.path for request in watch.site.requests("page"))
    assert loads == {watch.path(name): 2 for name in NAMES}
    assert len({post.job_id for post in watch.site.posts()}) == len(watch.site.posts()) == 100 - len(DEAD)
    assert sorted(watch.changes()) == sorted((name, status) for name in [*DEAD, "form7"] for status in ("down", "up"))
    notices = {notice["notice_id"]: notice for notice in watch.webhook.accepted}
    assert [notice for notice in watch.webhook.accepted if notice != notices[notice["notice_id"]]] == []
    assert (len(notices), len(watch.webhook.accepted)) == (4, 8)
    for names in DEAD, ["form7"]:
        assert [notice["incident"] for notice in notices.values() if notice["checks"] == names] == ["opened", "closed"]
    assert {check["status"] for check in rig.operate("checks")["checks"]} == {"up"}
