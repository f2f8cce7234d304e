"""A worker with no queue."""

import json

from captcha_pipeline.model.delivery import Delivery
from tests.worker.process import workers


def test_it_runs_the_checks_and_leaves_other_waiting_jobs_alone(rig, tmp_path):
    rig.pipeline.take_in([Delivery("m", json.dumps(rig.site.job("left-by-a-run")), can_wait=False)])
    check = {key: value for key, value in rig.site.job("check").items() if key != "job_id"}
    rig.table["checks"] = {"contact": check | {"every": "1s"}}
    with workers(tmp_path) as launch:
        worker = launch(rig)
        rig.wait_for(lambda: len(rig.site.accepted()) >= 2)
        worker.stop()

    assert not rig.site.requests(job_id="left-by-a-run")
    assert rig.job("left-by-a-run").state == "waiting"
