"""What commit 651b79d stored still opens, and the jobs that it left are finished."""

import json

from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline import DeadLetter, Delivery, Done
from captcha_pipeline_hosts.local.state import visit_state
from tests.cli.terminal import command, json_lines
from tests.compat.conftest import as_far_as, migrations_in, recorded, restore
from tests.outcomes.reader import ResumingReader

STATE = recorded("state.json")
RELEASED_MIGRATIONS = ["0001_initial.sql"]
LEFT_TO_DO = ["new", "parked", "parked-image", "retry", "solving", "woken"]


def test_its_waiting_jobs_and_queued_messages_are_finished_once(upgrading):
    rig = upgrading
    rig.pass_time(200)  # the retry is due, and the leases of its two workers have ended
    for message in STATE["queued"]:
        rig.pipeline.process(Delivery(**message))
    assert rig.job("woken").generation == json.loads(STATE["queued"][-2]["body"])["_wake"]
    rig.pass_time(300)  # and the task that one of them had bought
    rig.run()

    assert {row.job_id: row.state for row in rig.sql("SELECT * FROM captcha_outcomes")} == {
        **dict.fromkeys([*LEFT_TO_DO, "succeeded", "resolved", "corrected"], "succeeded"),
        **{state: state for state in ("unknown", "failed", "cancelled")},
        "posting": "unknown",
    }
    assert sorted(post.job_id for post in rig.site.posts()) == LEFT_TO_DO
    assert [post.value("name") for post in rig.site.accepted("parked")] == ["Zoë parked"]
    reader = ResumingReader(rig.conninfo)
    reader.read_a_page()
    assert sorted(event["job_id"] for event in reader.seen) == sorted([*LEFT_TO_DO, "posting"])


def test_its_messages_are_known_again_by_their_content(upgrading):
    rig, sent = upgrading, STATE["sent"]
    rig.pass_time(500)
    for name in ("succeeded", "unknown", "resolved", "cancelled", "correction", "corrected"):
        assert isinstance(rig.deliver(sent[name]), Done), name
    assert isinstance(rig.deliver(sent["conflict"]), DeadLetter)
    assert rig.site.posts() == []

    rig.deliver(sent["failed"], "redriven")
    rig.operate("resolve", job_id="unknown", decision="retry")
    rig.pass_time(100)  # the wakes so far went to no queue
    rig.run()
    assert [len(rig.site.accepted(job_id)) for job_id in ("failed", "unknown", "succeeded")] == [1, 1, 0]


def assert_read_as_the_release_read_it(*place):
    printed = STATE["printed"]

    def read(*arguments):
        result = command(*arguments, *place, "--json")
        assert result.exit_code == 0, result.output
        return json_lines(result)

    assert as_far_as(printed["results"], read("results")) == printed["results"]
    assert as_far_as(printed["show"], read("show", "corrected")[0]) == printed["show"]
    lasting = {key: printed["status"][key] for key in ("paused", "states", "gates", "recent_rejections")}
    assert as_far_as(lasting, read("status")[0]) == lasting
    assert read("events") == []


def test_its_state_folder_is_read_whole(tmp_path):
    folder = tmp_path / "state"
    with visit_state(folder, create=True) as conninfo:
        assert as_far_as(STATE["login"], conninfo_to_dict(conninfo)) == STATE["login"]
        assert [name for name in STATE["layout"] if not (folder / name).exists()] == ["owner.lock"]
        restore(conninfo)
        assert_read_as_the_release_read_it("--state", folder)


def test_reading_its_shared_database_says_what_to_upgrade_and_leaves_it_as_it_was(conninfo):
    restore(conninfo)
    result = command("status", "--database-url", conninfo)
    assert (result.exit_code, "Upgrade its workers" in result.stderr) == (2, True)
    assert migrations_in(conninfo) == RELEASED_MIGRATIONS


def test_a_command_that_writes_upgrades_it(conninfo):
    restore(conninfo)
    assert command("cancel", "parked", "--database-url", conninfo).exit_code == 0
    [event] = json_lines(command("events", "--database-url", conninfo, "--json"))
    assert (event["job_id"], event["state"]) == ("parked", "cancelled")
