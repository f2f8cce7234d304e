from datetime import UTC, datetime

from tests.checks.watch import Watch
from tests.compat.releases import FORMAT_2


def test_a_check_that_was_down_before_the_upgrade_keeps_its_history_and_gets_its_notices(make_rig, conninfo, webhook):
    FORMAT_2.restore(conninfo)
    rig = make_rig(conninfo=conninfo)
    rig.pipeline.store.database.close()  # it has upgraded the tables
    [(recorded_at,)] = rig.sql("SELECT max(send_at) FROM captcha_check_notices")
    rig.pass_time((recorded_at - datetime.now(UTC)).total_seconds() + 60)  # as if that was a minute ago
    watch = Watch(rig, webhook, {"broken": {"every": "1d"}})
    rig.operate("checks", name="broken", run=True)
    watch.work()

    waiting, closing = sorted(webhook.accepted, key=lambda notice: notice["notice_id"])
    assert waiting["text"].startswith("Check `broken` is down, since")
    assert (closing["incident"], closing["name"], closing["status"]) == ("closed", "broken", "up")
    assert watch.check("broken")["uptime"]["month"] == 50
