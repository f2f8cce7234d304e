"""Settings that AWS could not run are refused at synth, with the fix."""

import re

import pytest
import trustme

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import AwsSettings, ConfigError
from captcha_pipeline.model.job import parse_message
from infra.assets import ROOT
from infra.plan import load_plan
from tests.infra.synth import SECRET_ARN, SUBNET_IDS, VPC_ID

OWN_DATABASE = f'aws.database_secret = "{SECRET_ARN}"\n'


@pytest.fixture
def plan(tmp_path):
    def load(text):
        (tmp_path / "pipeline.toml").write_text(text)
        return load_plan(tmp_path / "pipeline.toml")

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timing.visibility_timeout = 180.5", "SQS counts whole seconds"),
        ("timing.visibility_timeout = 166", "Raise it to 168 or more"),
        ("timing.visibility_timeout = 2371", "901 s, and Lambda allows 900"),
        ("timing.sweep_interval = 30", "multiple of 60"),
        ("timing.sweep_interval = 90", "multiple of 60"),
        ("timing.sweep_interval = 7200", "up to 3600"),
        ("provider.threads = 32", "32 can need 79 database connections, and db.t4g.micro allows 78"),
        (OWN_DATABASE + "provider.threads = 43", "aws.database_connections allows 100"),
        ('provider.threads = 1001\naws.database_instance = "db.r7g.xlarge"', "1000 workers at most"),
        ('aws.stack_name = "my stack"', "aws.stack_name: should be a letter"),
        ('aws.alarm_email = "a@example.test, b@example.test"', "aws.alarm_email: should be one address"),
        ('aws.database_instance = "t4g.small"', "such as db.t4g.small"),
        ('aws.database_secret = "postgres"', "whole ARN"),
        ('aws.python = "3.11"', "Choose a later python, or x86_64"),
        ("aws.python = 3.13", "aws.python: should be '3.11'"),
        (f'aws.vpc_id = "{VPC_ID}"', "Give both"),
        (f'aws.vpc_id = "{VPC_ID}"\naws.subnet_ids = ["{SUBNET_IDS[0]}"]', "two zones"),
        (f'aws.vpc_id = "{VPC_ID}"\naws.subnet_ids = {[SUBNET_IDS[0]] * 2}', "a subnet twice"),
        ('aws.database_ca = "ca.pem"', "database_ca is only for your own Postgres"),
        (OWN_DATABASE + "aws.high_availability = true", "high_availability is only for the stack's own database"),
        (OWN_DATABASE + 'aws.database_ca = "absent.pem"', "absent.pem: No such file"),
        (OWN_DATABASE + 'aws.database_ca = "pipeline.toml"', "holds no certificate"),
    ],
)
def test_what_cannot_run_is_refused_by_file_and_fix(plan, text, message):
    with pytest.raises(ConfigError, match=rf"pipeline\.toml: .*{re.escape(message)}"):
        plan(text)


@pytest.mark.parametrize(
    ("text", "workers"),
    [
        ("provider.threads = 1", 2),
        ("provider.threads = 31", 31),
        ('provider.threads = 71\naws.database_instance = "db.t4g.small"', 71),
        ('provider.threads = 1000\naws.database_instance = "db.m7g.2xlarge"', 1000),
        (OWN_DATABASE + "provider.threads = 100\naws.database_connections = 215", 100),
    ],
)
def test_threads_that_the_database_can_serve_are_accepted(plan, text, workers):
    assert plan(text).workers == workers


@pytest.mark.parametrize("http_timeout", [15, 15.1, 15.2, 15.3, 15.4])
def test_the_visibility_timeout_that_the_error_suggests_is_accepted(plan, http_timeout):
    timing = f"timing.http_timeout = {http_timeout}\ntiming.visibility_timeout = "
    with pytest.raises(ConfigError, match="Raise it to") as refusal:
        plan(timing + str(int(120 + 3 * http_timeout) + 1))
    accepted = plan(timing + re.search(r"Raise it to (\d+)", str(refusal.value))[1])
    assert accepted.settings.attempt_time < accepted.function_timeout < accepted.settings.lease_time


def test_a_private_key_is_never_shipped_as_a_ca(plan, tmp_path):
    authority = trustme.CA()
    (tmp_path / "ca.pem").write_bytes(authority.cert_pem.bytes() + authority.private_key_pem.bytes())
    with pytest.raises(ConfigError, match="holds a private key"):
        plan(OWN_DATABASE + 'aws.database_ca = "ca.pem"')


def test_a_region_whose_rds_root_is_not_shipped_is_refused_before_a_database_is_built(plan):
    plan("").check_region("eu-west-1")
    plan(OWN_DATABASE).check_region("xx-nowhere-1")
    with pytest.raises(ConfigError, match="no root certificate for xx-nowhere-1"):
        plan("").check_region("xx-nowhere-1")


def test_the_deployment_page_lists_every_setting_with_its_default():
    page = (ROOT / "docs/how-to/deployment.md").read_text().partition("## Settings")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*?) ?\|", page, re.MULTILINE))
    defaults = {key: field.default for key, field in AwsSettings.model_fields.items()}
    assert {key: cell.strip('`"').lower() for key, cell in rows.items()} == {
        key: "none" if default in (None, ()) else str(default).lower() for key, default in defaults.items()
    }


def test_the_scheduled_checks_message_is_a_new_job_each_time_for_the_sample_target():
    [payload] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/how-to/scheduled-check.md").read_text(), re.DOTALL)
    times = ("2030-01-01T06:00:00Z", "2030-01-02T06:00:00Z")
    first, second = (parse_message(payload.replace("<aws.scheduler.scheduled-time>", time)).job for time in times)
    assert first.job_id != second.job_id
    assert load_plan(ROOT / "pipeline.toml").settings.target_name(Url.parse(first.pageurl)) == "contact"
