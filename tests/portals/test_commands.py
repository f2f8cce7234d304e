"""The command line with a portal: the how-to's steps here, and `set-password` and `send` on an emulated stack."""

import json
import re
import shlex
from hashlib import sha256
from pathlib import Path

import boto3
import pytest

from captcha_pipeline.config.aws import password_secret_name
from captcha_pipeline.store.sign_ins import StoredLedger
from captcha_pipeline.target.visits import Visits
from captcha_pipeline_cli.admin.stack import Stack
from captcha_pipeline_cli.simulators import Reset
from captcha_pipeline_functions.attachments import Bucket
from captcha_pipeline_functions.passwords import fetch_password
from tests.cli.aws import EmulatedStack
from tests.cli.terminal import command, write_jobs
from tests.portals.portal import PASSWORD
from tests.support.rig import to_toml

HOW_TO = Path(__file__).parents[2] / "docs/how-to/portal.md"


def test_the_how_to_files_its_sheet(make_portal_rig, tmp_path, monkeypatch):
    rig = make_portal_rig()
    text = HOW_TO.read_text().partition("## On a stack")[0].replace("https://portal.example.test", rig.site.url)
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PORTAL_PASSWORD", PASSWORD)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    quick = to_toml({name: rig.table[name] for name in ("provider", "timing")})
    Path("pipeline.toml").write_text(quick + dict(blocks)["toml"].replace("minute = 30", "minute = 60000"))
    Path("filings.csv").write_text(dict(blocks)["csv"])
    Path("reports").mkdir()
    for month in ("march", "april"):
        Path(f"reports/{month}.pdf").write_text(month)
    rig.site.inject("post", lambda _: Reset(after=True) if rig.site.filings() else None)  # for the lookup to settle

    filed = []
    for line in "".join(block for language, block in blocks if language == "sh").splitlines():
        program, *arguments = shlex.split(line)
        if program != "export":
            result = command(*arguments, *(() if "--dry-run" in arguments else ("--database-url", rig.conninfo)))
            assert result.exit_code == 0, result.output
            filed.append(len(rig.site.filings()))

    assert filed == [0, 0, 0, 1, 2]
    assert [(filing.fields["note2"], filing.files["report"]) for filing in rig.site.filings()] == [
        ("First filing", [("march.pdf", sha256(b"march").hexdigest())]),
        ("", [("april.pdf", sha256(b"april").hexdigest())]),
    ]
    assert rig.job("F-1002").reason == "looked_up"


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
    result = command("send", jobs, *stack.flags)
    assert (result.exit_code, "attachments = true" in result.output, stack.take_messages()) == (2, True, [])
