"""What a stack keeps outside its database: the latest event that it has seen, and the files of jobs."""

from datetime import timedelta
from hashlib import sha256

import boto3
import psycopg
import pytest

from captcha_pipeline_client import Client, File
from captcha_pipeline_functions import admin, expiry, sweeper, wiring
from captcha_pipeline_testing.simulators import Code, Reset
from tests.support.rig import to_toml

LOSE_EVERYTHING = """TRUNCATE captcha_jobs, captcha_bodies, captcha_results, captcha_history, captcha_events CASCADE;
                     ALTER SEQUENCE captcha_event_ids RESTART"""


@pytest.fixture
def guarded(stack, monkeypatch):
    boto3.client("ssm").put_parameter(Name=stack.name, Value="0", Type="String")
    monkeypatch.setenv("LATEST_EVENT_PARAMETER", stack.name)
    wiring.database().close()
    for built in (wiring.database, wiring.restore_guard):
        built.cache_clear()
    return stack


@pytest.mark.parametrize("who_notices", ["a worker that connects", "the sweeper"])
def test_a_database_that_has_lost_a_filed_job_pauses_once_and_reuses_no_event_id(guarded, who_notices):
    def ask(action, **keys):
        return admin.handler({"action": action, **keys}, guarded.context())

    site = guarded.rig.site
    guarded.send(site.job("filed"))
    guarded.drain()
    for _ in range(2):
        sweeper.handler({}, guarded.context())
    [seen] = ask("events")["events"]
    assert not ask("status")["paused"]

    with psycopg.connect(guarded.rig.conninfo) as connection:
        connection.execute(LOSE_EVERYTHING)
    if who_notices == "the sweeper":
        sweeper.handler({}, guarded.context())
    else:
        wiring.database().close()
    guarded.send(site.job("filed"), site.job("new"))
    guarded.drain()
    assert (len(site.posts()), "Restoring the database" in str(ask("status"))) == (1, True)

    ask("cancel", job_id="filed")
    ask("resume")
    wiring.database().close()
    sweeper.handler({}, guarded.context())
    guarded.drain()
    assert [post.job_id for post in site.posts()] == ["filed", "new"]
    assert min(event["event_id"] for event in ask("events")["events"]) > seen["event_id"]


def test_a_worker_that_cannot_read_the_latest_event_posts_nothing(guarded):
    boto3.client("ssm").delete_parameter(Name=guarded.name)
    guarded.send(guarded.rig.site.job())
    guarded.invoke_once()
    assert guarded.rig.site.requests() == []


@pytest.mark.parametrize(
    ("since_the_sweep", "asks"),
    [
        ("SELECT 1", False),
        ("UPDATE captcha_restore_checks SET at = at - interval '5 minutes'", True),
        ("UPDATE captcha_restore_checks SET host = 'another stack'", True),
        ("CLUSTER captcha_events USING captcha_events_pkey", True),  # into a new file, as when a dump is loaded
    ],
)
def test_a_cold_worker_asks_parameter_store_unless_its_database_was_just_checked(guarded, since_the_sweep, asks):
    sweeper.handler({}, guarded.context())
    boto3.client("ssm").delete_parameter(Name=guarded.name)
    with psycopg.connect(guarded.rig.conninfo) as connection:
        connection.execute(since_the_sweep)
    wiring.database().close()
    for built in (wiring.database, wiring.restore_guard, wiring.pipeline, wiring.publisher):
        built.cache_clear()
    guarded.send(guarded.rig.site.job())
    guarded.invoke_once()
    assert len(guarded.rig.site.posts()) == (0 if asks else 1)


def test_an_old_file_is_let_go_only_once_no_job_can_use_it(stack, monkeypatch):
    def unneeded():
        expiry.handler({}, stack.context())
        keys = {name: f"sha256/{sha256(name.encode()).hexdigest()}" for name in names}
        return [name for name in names if s3.get_object_tagging(Bucket=stack.bucket, Key=keys[name])["TagSet"]]

    site, s3, names = stack.rig.site, boto3.client("s3"), ("succeeded", "failed", "unknown", "waiting")
    site.more_controls = '<input type="file" name="scan">'
    site.inject("post", Reset(after=True), job_id="unknown")
    stack.rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id="failed")
    client = Client.for_stack(stack.name)
    for name in names:
        if name == "waiting":
            admin.handler({"action": "pause"}, stack.context())
        client.send(site.job(name, files={"scan": File("scan.pdf", name.encode())}))
        stack.drain()
    assert (tuple(client.get(name).state for name in names), unneeded()) == (names, [])
    monkeypatch.setattr(expiry, "FILES_KEPT", timedelta(days=-1))
    assert unneeded() == ["succeeded"]


def test_a_checks_file_is_kept_between_its_runs(stack, monkeypatch, tmp_path):
    s3, rig = boto3.client("s3"), stack.rig
    check = {"every": "1d", "pageurl": rig.site.job()["pageurl"], "files": {"scan": "checks/scan.pdf"}}
    (tmp_path / "pipeline.toml").write_text(to_toml(rig.table | {"checks": {"upload": check}}))
    keys = ("checks/scan.pdf", "other.pdf")
    for key in keys:
        s3.put_object(Bucket=stack.bucket, Key=key, Body=b"%PDF")
    monkeypatch.setattr(expiry, "FILES_KEPT", timedelta(days=-1))
    expiry.handler({}, stack.context())
    assert [key for key in keys if s3.get_object_tagging(Bucket=stack.bucket, Key=key)["TagSet"]] == ["other.pdf"]
