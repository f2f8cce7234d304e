"""Settings that AWS could not run are refused at synth, with the fix."""

import re
from datetime import date

import pytest
import trustme

from captcha_pipeline.config import AwsSettings, ConfigError
from captcha_pipeline_cdk.certificates import age_warning
from captcha_pipeline_cdk.plan import load_plan
from tests.infra.host import ROOT
from tests.infra.variants import CONTACT, MANAGED_SECRET_ARN, SECRET_ARN, SUBNET_IDS, VPC_ID, check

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
        ('aws.database_host = "db.example.test"', "database_host is only for your own Postgres"),
        (OWN_DATABASE + 'aws.database_host = "db.example.test:5432"', "a host's name alone"),
        (f'aws.database_secret = "{MANAGED_SECRET_ARN}"', "Give database_host and database_name"),
        ("aws.backup_days = 36", "aws.backup_days: should be"),
        (OWN_DATABASE + "aws.backup_days = 1", "backup_days is only for the stack's own database"),
        (CONTACT + check("contact", every="59s"), "checks.contact: is due more often than the sweeper"),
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


@pytest.mark.parametrize("spelling", ["{folder}/ca.pem", "../{folder.name}/ca.pem"])
def test_a_ca_file_that_the_functions_could_not_find_is_refused(plan, tmp_path, spelling):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    with pytest.raises(ConfigError, match=r"targets\.contact\.ca_file: .* within this file's folder"):
        plan(f'{CONTACT}ca_file = "{spelling.format(folder=tmp_path)}"')


def test_the_shipped_roots_are_old_after_a_year():
    assert age_warning(date(2027, 9, 1)) is None
    assert "date from 2026-09" in age_warning(date(2027, 9, 2))


def test_the_operators_own_roots_must_cover_the_region_of_the_stacks_database(plan, tmp_path):
    trustme.CA(organization_name="Amazon RDS xx-new-1 Root").cert_pem.write_to_path(tmp_path / "newer.pem")
    newer = plan('aws.database_ca = "newer.pem"')
    newer.check_region("xx-new-1")
    with pytest.raises(ConfigError, match=r"newer\.pem: holds no root certificate for eu-west-1"):
        newer.check_region("eu-west-1")


def test_a_region_whose_rds_root_is_not_shipped_is_refused_before_a_database_is_built(plan):
    for region in ("eu-west-1", "ca-west-1", "il-central-1", "mx-central-1", "ap-east-2", "ap-southeast-6"):
        plan("").check_region(region)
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
