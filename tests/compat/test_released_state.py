"""What each release stored opens whole."""

import pytest
from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline_hosts.local.state import visit_state
from tests.cli.terminal import command, json_lines
from tests.compat.releases import RELEASES, as_far_as, last_migration_in

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)


def assert_read_as_the_release_read_it(release, *place):
    printed = release.state["printed"]

    def read(*arguments):
        result = command(*arguments, *place, "--json")
        assert result.exit_code == 0, result.output
        return json_lines(result)

    results = [with_todays_reason(job) for job in printed["results"]]
    assert as_far_as(results, read("results")) == results
    assert as_far_as(printed["show"], read("show", "corrected")[0]) == printed["show"]
    lasting = {key: printed["status"][key] for key in ("paused", "states", "recent_rejections")}
    lasting["gates"] = [with_todays_reason(gate) for gate in printed["status"]["gates"]]
    assert as_far_as(lasting, read("status")[0]) == lasting
    events = [with_todays_kind(event) for event in printed.get("events", [])]
    assert as_far_as(events, read("events")) == events


def with_todays_reason(stopped):
    """An operator's pause of a target was a hold."""
    if (stopped["reason"], stopped["detail"]) != ("target_held", "paused by an operator"):
        return stopped
    return stopped | {"reason": "paused"} | ({"gate": "pause:held"} if "gate" in stopped else {})


def with_todays_kind(event):
    """A rejected message was told as an end of its job."""
    if event.get("state") != "rejected":
        return event
    kept = {key: event[key] for key in ("event_id", "at", "message_id", "job_id", "reason", "metadata")}
    return kept | {"kind": "Message rejected"}


def test_its_state_folder_is_read_whole(release, tmp_path):
    folder, state = tmp_path / "state", release.state
    with visit_state(folder, create=True) as conninfo:
        assert as_far_as(state["login"], conninfo_to_dict(conninfo)) == state["login"]
        assert [name for name in state["layout"] if not (folder / name).exists()] == ["owner.lock"]
        release.restore(conninfo)
        assert_read_as_the_release_read_it(release, "--state", folder)


def test_reading_its_shared_database_says_what_to_upgrade_and_leaves_it_as_it_was(release, conninfo):
    release.restore(conninfo)
    result = command("status", "--database-url", conninfo)
    assert (result.exit_code, "Upgrade its workers" in result.stderr) == (2, True)
    assert last_migration_in(conninfo) == release.last_migration


def test_a_command_that_writes_upgrades_it(release, conninfo):
    release.restore(conninfo)
    assert command("cancel", "parked", "--database-url", conninfo).exit_code == 0
    event = json_lines(command("events", "--database-url", conninfo, "--json"))[-1]
    assert (event["job_id"], event["state"]) == ("parked", "cancelled")
