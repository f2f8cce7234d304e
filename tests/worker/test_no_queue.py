"""A worker with no queue."""

import json
import os
import signal
from pathlib import Path

from captcha_pipeline.model.delivery import Delivery
from tests.worker.process import workers


def test_it_runs_only_the_checks_and_stops_whichever_thread_gets_the_signal(rig, tmp_path):
    rig.pipeline.take_in([Delivery("m", json.dumps(rig.site.job("left-by-a-run")), can_wait=False)])
    check = {key: value for key, value in rig.site.job("check").items() if key != "job_id"}
    rig.table["checks"] = {"contact": check | {"every": "1s"}}
    with workers(tmp_path) as launch:
        worker = launch(rig)
        rig.wait_for(lambda: len(rig.site.accepted()) >= 2)
        threads = Path(f"/proc/{worker.process.pid}/task").glob("*")  # on Linux, a signal can be sent to one of them
        others = [int(thread.name) for thread in threads if int(thread.name) != worker.process.pid]
        os.kill(others[0] if others else worker.process.pid, signal.SIGTERM)  # the oldest, which lasts
        assert worker.wait() == 0

    assert not rig.site.requests(job_id="left-by-a-run")
    assert rig.job("left-by-a-run").state == "waiting"
