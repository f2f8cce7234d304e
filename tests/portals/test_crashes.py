"""A real worker process gets SIGKILL between each two steps of a form, and during each."""

from collections import Counter
from contextlib import closing
from functools import partial

import pytest

from captcha_pipeline_testing.simulators import Reset
from tests.chaos.worker import Worker
from tests.promises.boundaries import watch_commits


def halt_at_the_nth(boundary, number, pipe):
    seen = Counter()

    def on_boundary(step, moment, _):
        seen[step, moment] += 1
        if (step, moment) == boundary and seen[boundary] == number:
            pipe.send(("halted",))
            pipe.recv()

    watch_commits(on_boundary)


def kill(worker):
    worker.kill()
    assert worker.wait() == "died"


def seen(stage):
    """The job's end, the earlier steps that arrived, the last steps that arrived, and the filings."""
    return stage.state(), len(stage.site.requests("step")), len(stage.site.posts()), len(stage.site.filings())


@pytest.mark.parametrize(
    ("step", "moment", "number", "expected"),
    [
        ("end_sign_in", "uncommitted", 1, ("succeeded", 2, 1, 1)),
        # Until it is recorded that a post only led to another step, it may have filed.
        ("end_step", "uncommitted", 1, ("unknown", 1, 0, 0)),
        ("end_step", "committed", 1, ("succeeded", 3, 1, 1)),
        ("begin_post", "committed", 2, ("unknown", 1, 0, 0)),
        ("end_step", "uncommitted", 2, ("unknown", 2, 0, 0)),
        ("end_step", "committed", 2, ("succeeded", 4, 1, 1)),
        ("begin_post", "uncommitted", 3, ("succeeded", 4, 1, 1)),
        ("begin_post", "committed", 3, ("unknown", 2, 0, 0)),
    ],
)
def test_a_kill_between_two_steps_files_nothing_twice(make_portal_stage, step, moment, number, expected):
    stage = make_portal_stage()
    rig, halt = stage.rig, partial(halt_at_the_nth, (step, moment), number)
    stage.send(stage.site.job("a"))
    with closing(Worker(rig.settings, rig.conninfo, rig.key, stage.queue, halt)) as worker:
        worker.invoke(stage.queue.receive())
        assert worker.wait() == "halted"
        kill(worker)
    stage.finish()
    assert seen(stage) == expected


@pytest.mark.parametrize(("endpoint", "expected"), [("step", ("unknown", 1, 0, 0)), ("post", ("succeeded", 2, 1, 1))])
def test_a_kill_during_a_step_is_settled_by_the_lookup_only_if_it_filed(make_portal_stage, endpoint, expected):
    stage = make_portal_stage(lookup=True)
    hold = stage.site.hold(endpoint, after=True, then=Reset())
    stage.send(stage.site.job("a"))
    worker = stage.start_worker()
    hold.wait()
    kill(worker)
    hold.release()
    stage.finish(sweep_first=True)
    for _ in range(2):
        stage.outlast_leases()
        stage.pipeline.sweep()
    assert seen(stage) == expected
    assert {lookup.outcome for lookup in stage.site.requests("lookup")} == {""}  # none was signed out
