"""What stops every job shows in a metric."""

import json
from uuid import uuid4

import boto3
import pytest
from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline import DatabaseUnavailable
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store import gates
from captcha_pipeline_functions import admin, migrate, secrets, sweeper, wiring
from tests.outcomes.conftest import metrics, sweep


@pytest.mark.parametrize("trouble", ["missing", "misshapen", "refused"])
def test_a_database_secret_that_cannot_be_read_is_an_outage_with_a_metric(deployment, monkeypatch, capsys, trouble):
    client, name, readable = boto3.client("secretsmanager"), uuid4().hex, wiring.fetch_conninfo
    if trouble != "missing":
        client.create_secret(Name=name, SecretString='{"password": "hunter2"}')
    if trouble == "refused":
        client.delete_secret(SecretId=name)
    monkeypatch.setenv("DATABASE_SECRET", name)
    monkeypatch.setattr(wiring, "fetch_conninfo", secrets.fetch_conninfo)
    wiring.database().close()
    wiring.database.cache_clear()

    for function in (sweeper, admin, migrate):
        with pytest.raises(DatabaseUnavailable, match="secret cannot be read") as outage:
            function.handler({"action": "status"}, deployment.context())
        assert "hunter2" not in str(outage.value)
        assert metrics(capsys) == {"DatabaseSecretUnreadable": 1}
    deployment.send(deployment.rig.site.job("a"))
    deployment.invoke_once()
    assert metrics(capsys) == {"DatabaseSecretUnreadable": 1, "DatabaseUnreachable": 1}
    queue = deployment.sqs.get_queue_attributes(QueueUrl=deployment.queue_url, AttributeNames=["All"])["Attributes"]
    assert (queue["ApproximateNumberOfMessagesNotVisible"], deployment.rig.site.requests()) == ("1", [])

    monkeypatch.setattr(wiring, "fetch_conninfo", readable)
    assert admin.handler({"action": "status"}, deployment.context())["paused"] is False


def test_held_targets_and_an_unreadable_key_are_gauges(deployment, capsys):
    def gauges():
        published = sweep(deployment, capsys)
        return published["HeldTargets"], published["KeyUnreadable"]

    rig, client = deployment.rig, boto3.client("secretsmanager")
    assert gauges() == (0, 0)
    client.delete_secret(SecretId=deployment.key_secret)
    deployment.send(rig.site.job("a"))
    deployment.invoke_once()
    rig.pipeline.store.run(Deadline.after(10), gates.hold, "site", "five jobs in a row ended unknown")
    assert gauges() == (1, 1)

    client.restore_secret(SecretId=deployment.key_secret)
    rig.operate("resume", target="site")
    assert gauges() == (0, 0)


def test_the_settings_complete_a_secret_that_rds_manages(moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    login = json.dumps({"username": "pipeline", "password": "p@ss word"})
    secret = boto3.client("secretsmanager").create_secret(Name=f"rds!db-{uuid4()}", SecretString=login)
    monkeypatch.setenv("DATABASE_SECRET", secret["ARN"])
    with pytest.raises(secrets.BadSecret, match=r"found no host, dbname.*aws\.database_host"):
        secrets.fetch_conninfo()

    for key, value in {"HOST": "db.example.test", "PORT": "6432", "NAME": "forms"}.items():
        monkeypatch.setenv(f"DATABASE_{key}", value)
    wanted = {"host": "db.example.test", "port": "6432", "dbname": "forms", "password": "p@ss word"}
    assert conninfo_to_dict(secrets.fetch_conninfo()).items() >= (wanted | {"sslmode": "verify-full"}).items()
