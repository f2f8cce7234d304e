"""A worker that meets a newer schema takes no work and loses none."""

import json

import pytest

from captcha_pipeline.model.delivery import Delivery, Retry
from captcha_pipeline.store import NewerSchema


def upgrade(stage):
    """As a later release would, with a waiting job and a gate that this one cannot read."""
    stage.rig.sql(
        """INSERT INTO captcha_migrations VALUES ('9999_later.sql');
           INSERT INTO captcha_gates VALUES ('novel', now() + interval '1 h', 'novel', '');
           UPDATE captcha_jobs SET reason = 'novel' WHERE state = 'waiting'"""
    )


def test_no_message_and_no_waiting_job_is_taken(stage):
    told = []
    stage.rig.schema_is_newer = told.append
    stage.pipeline.process(Delivery("m0", json.dumps(stage.site.job("parked"))), may_start=False)
    upgrade(stage)
    before = stage.rig.sql("SELECT * FROM captcha_jobs")
    deliveries = [Delivery("m1", json.dumps(stage.site.job("new"))), Delivery("m2", "not json")]
    outcomes = [*map(stage.pipeline.process, deliveries), *stage.pipeline.take_in(deliveries)]
    assert (outcomes, stage.pipeline.run_next()) == ([Retry(60)] * 4, False)
    for work in (stage.pipeline.sweep, lambda: stage.rig.operate("cancel", job_id="parked")):
        with pytest.raises(NewerSchema, match=r"9999_later.sql\). Upgrade captcha-pipeline here"):
            work()
    assert (stage.rig.sql("SELECT * FROM captcha_jobs"), stage.site.requests(), bool(told)) == (before, [], True)


@pytest.mark.parametrize(
    ("side", "endpoint", "state", "attempts", "seen"),
    [
        ("site", "page", "waiting", 0, (0, 0)),
        ("provider", "submit", "succeeded", 1, (1, 1)),
        ("site", "post", "succeeded", 1, (1, 1)),
    ],
)
def test_a_job_under_way_is_finished_or_given_back_unspent(
    make_stage, in_background, side, endpoint, state, attempts, seen
):
    stage = make_stage(target={"max_concurrent": 1})
    hold = getattr(stage, side).hold(endpoint)
    stage.send("a", "b")
    invocation = in_background(stage.invoke, stage.queue.receive())
    hold.wait()
    stage.drain()
    upgrade(stage)
    hold.release()
    invocation.result()
    assert (stage.state(), stage.rig.job("a").attempts, stage.seen()) == (state, attempts, seen)
    assert (stage.rig.job("b").awaits, stage.rig.sql("SELECT * FROM captcha_seats")) == ("turn", [])
