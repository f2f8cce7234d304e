"""Fifty checks, three sweepers that race, and kills at the worst moments."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, Popen

from captcha_pipeline_testing.simulators import Status
from tests.checks.watch import INTERVAL
from tests.support.rig import to_toml

NAMES = [f"form{number}" for number in range(50)]


def test_each_due_run_starts_once_and_each_change_is_announced_once(make_watch, tmp_path):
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

    watch.site.inject("page", Status(502), path=watch.path("form7"))
    assert race("starting") == 3
    race()
    work()
    assert race("announcing") == 3
    assert race("notified") == 1

    rig.pass_time(INTERVAL)
    race()
    race()
    work()
    race()
    race()

    loads = Counter(request.path for request in watch.site.requests("page"))
    assert loads == {watch.path(name): 2 for name in NAMES}
    assert len({post.job_id for post in watch.site.accepted()}) == len(watch.site.posts()) == 99
    assert watch.changes() == [("form7", "down"), ("form7", "up")]
    assert watch.webhook.changes() == [("form7", "down"), ("form7", "down"), ("form7", "up")]
    assert watch.webhook.accepted[0] == watch.webhook.accepted[1]
    assert {check["status"] for check in rig.operate("checks")["checks"]} == {"up"}
