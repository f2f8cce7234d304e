"""`set-password`, `send` and the bucket, on moto."""

import json
from hashlib import sha256

import boto3
import pytest

from captcha_pipeline.config.aws import password_secret_name
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES
from captcha_pipeline.model.failures import Permanent, Transient
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline.store.sign_ins import StoredLedger
from captcha_pipeline_client.backends.stack import Stack
from captcha_pipeline_functions.attachments import Bucket
from captcha_pipeline_functions.passwords import fetch_password
from tests.cli.aws import EmulatedStack
from tests.cli.terminal import command, write_jobs
from tests.portals.portal import PASSWORD
from tests.portals.test_attachments import CONTENT, DIGEST, read


@pytest.fixture
def stack(make_portal_rig, moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    rig = make_portal_rig({"steps": 1})
    stack = EmulatedStack(rig, monkeypatch)
    bucket, prefix = f"files-{rig.site.port}", f"{stack.name}-{rig.site.port}/"
    stack.outputs = {"AttachmentsBucket": bucket, "PasswordSecretPrefix": prefix}
    monkeypatch.setattr(Stack, "output", lambda _, name, own=Stack.output: stack.outputs.get(name) or own(_, name))
    monkeypatch.setenv("PASSWORD_SECRET_PREFIX", prefix)
    boto3.client("s3").create_bucket(Bucket=bucket)
    boto3.client("secretsmanager").create_secret(Name=password_secret_name(prefix, "site"))
    rig.pipeline.visits = Visits(rig.settings, StoredLedger(rig.pipeline.store), fetch_password, Bucket(bucket))
    return stack


def test_set_password_starts_the_jobs_that_waited_for_it_and_lifts_no_other_hold(stack):
    rig = stack.rig
    rig.deliver(rig.site.job("a"))
    assert "set-password site" in rig.job("a").detail
    assert "Name one of: site" in command("set-password", "portal", *stack.flags, input="x").output
    assert command("set-password", "site", *stack.flags, input="user\npassword\n").exit_code == 2

    for password in ("a wrong one", PASSWORD):
        result = command("set-password", "site", *stack.flags, input=f"\ufeff{password}\r\n")
        assert (result.exit_code, password in result.output + json.dumps(stack.events)) == (0, False)
        rig.deliver(rig.wakes.pop())
    assert (rig.job("a").state, [sign_in.accepted for sign_in in rig.site.sign_ins()]) == ("succeeded", [False, True])

    rig.operate("pause", target="site")
    assert "Resumed" not in command("set-password", "site", *stack.flags, input=PASSWORD).output


def test_send_uploads_the_files_and_a_later_one_of_the_same_name_replaces_none(stack, tmp_path):
    portal = stack.rig.site
    command("set-password", "site", *stack.flags, input=PASSWORD)
    for job_id in ("a", "b"):
        (tmp_path / "report.pdf").write_text(job_id)
        jobs = write_jobs(tmp_path, portal.job(job_id, files={"Report": "report.pdf"}))
        assert command("send", jobs, *stack.flags).exit_code == 0
    stack.work()
    assert {filing.job_id: filing.files["report"] for filing in portal.filings()} == {
        job_id: [("report.pdf", sha256(job_id.encode()).hexdigest())] for job_id in "ab"
    }

    del stack.outputs["AttachmentsBucket"]
    jobs = write_jobs(tmp_path, portal.job("c", files={"Report": "report.pdf"}))
    result = command("send", jobs, *stack.flags)
    assert (result.exit_code, "attachments = true" in result.output, stack.take_messages()) == (2, True, [])


def test_the_bucket_is_read_by_digest_or_by_path_and_nothing_else_is(moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    s3 = boto3.client("s3")
    objects = {f"sha256/{DIGEST}": CONTENT, "a.pdf": b"a later file", "big.bin": bytes(MAX_ATTACHED_BYTES + 1)}
    for name in ("attachments", "another"):
        s3.create_bucket(Bucket=name)
    for key, content in objects.items():
        s3.put_object(Bucket="attachments", Key=key, Body=content)
    s3.put_object(Bucket="another", Key="secret.pdf", Body=b"secret")
    bucket = Bucket("attachments")

    own_key = {"path": "a.pdf", "sha256": sha256(b"a later file").hexdigest()}
    assert read([{"path": "a.pdf", "sha256": DIGEST}, "a.pdf", own_key], bucket) == [CONTENT, *[b"a later file"] * 2]
    for path in ("missing.pdf", "../another/secret.pdf", "s3://another/secret.pdf"):
        with pytest.raises(Permanent, match="not in the stack's bucket"):
            read(path, bucket)
    with pytest.raises(Permanent, match="limit of 25 MB"):
        read("big.bin", bucket)
    with pytest.raises(Transient, match="answered NoSuchBucket"):
        read("a.pdf", Bucket("gone"))
