"""Admission is locked before any row, and a target's row and its gates are written only under it."""

import psycopg

from captcha_pipeline.store.transaction import ADMISSION_LOCK
from captcha_pipeline_testing.simulators import Status

WAITING_FOR = "SELECT locktype FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted AND datname = %s"


def test_a_success_that_ends_a_streak_holds_no_row_that_a_failure_needs(stage, in_background):
    stage.site.inject("post", Status(502))
    stage.run("unknown")  # the target now has a streak, and its breaker a failure
    hold = stage.site.hold("post")
    stage.send("a")
    success = in_background(stage.invoke)
    hold.wait()
    with psycopg.connect(stage.rig.conninfo) as failure:
        failure.execute("SELECT pg_advisory_xact_lock(%s)", [ADMISSION_LOCK])
        failure.execute("UPDATE captcha_gates SET failures = failures + 1")
        hold.release()
        [waiting] = stage.site.wait_for(lambda: stage.rig.sql(WAITING_FOR, failure.info.dbname))
        assert waiting.locktype == "advisory"
        for table in ("captcha_targets", "captcha_jobs"):
            failure.execute(f"SELECT FROM {table} FOR UPDATE NOWAIT")
    success.result()
    assert (stage.state(), stage.rig.sql("SELECT misses FROM captcha_targets")) == ("succeeded", [(0,)])
    assert stage.rig.sql("SELECT * FROM captcha_gates") == []
