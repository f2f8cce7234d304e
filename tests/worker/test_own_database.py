"""A worker that keeps its own Postgres, and loses it."""

import os
import shutil
import signal


def test_it_starts_postgres_again_and_exits_only_if_the_data_has_gone(make_rig, sqs, launch, tmp_path):
    rig = make_rig(timing={"http_timeout": 2})
    url, _ = sqs.make_queues()
    data = tmp_path / "state/postgres/data"
    worker = launch(rig, url, "--state", tmp_path / "state").wait_for("worker ready")
    os.kill(int((data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    worker.wait_for("database restarted")
    sqs.send(url, rig.site.job("a"))
    rig.wait_for(lambda: any(line["state"] == "succeeded" for line in worker.logged("job changed")))

    shutil.rmtree(data.rename(tmp_path / "gone"), ignore_errors=True)
    assert worker.wait() == 2
    assert "has gone" in worker.lines[-1]
    assert not data.exists()
    assert len(rig.site.posts()) == 1
