"""What a portal needs of the stack: a password's secret, a bucket, a private certificate authority."""

import re

import pytest

from captcha_pipeline.config import load_settings
from captcha_pipeline.config.aws import password_secret_name
from tests.infra.template import ARN, RUNNING, target


def passwords(template):
    return {template.follow(name)["Name"]: name for name in template.ids("Secret") if "Name" in template.follow(name)}


def test_settings_that_need_neither_get_no_bucket_and_no_password_secret(templates):
    plain = templates["own_vpc"]
    assert (plain.ids("Bucket"), passwords(plain)) == ([], {})
    assert plain.variables("worker").keys().isdisjoint({"ATTACHMENTS_BUCKET", "PASSWORD_SECRET_PREFIX"})
    assert plain.outputs.keys().isdisjoint({"AttachmentsBucket", "PasswordSecretPrefix"})


def test_each_target_with_a_sign_in_has_an_empty_secret_where_the_functions_and_set_password_look(tuned):
    [prefix] = {tuned.outputs["PasswordSecretPrefix"], *(tuned.variables(f)["PASSWORD_SECRET_PREFIX"] for f in RUNNING)}
    assert passwords(tuned).keys() == {password_secret_name(prefix, name) for name in ("Büro 2", "my-portal")}
    for name, logical_id in passwords(tuned).items():
        assert re.fullmatch(r"[A-Za-z0-9/_+=.@-]+", name)
        assert not re.search(r"-\w{6}$", name)
        assert tuned.follow(logical_id).keys() == {"Name", "Description"}


def test_targets_whose_names_differ_never_share_a_secret():
    names = ["a b", "a-b", "a_b", "a.b", "a20b", "ab", "aB", "aé", "aè"]
    assert len({password_secret_name("", name) for name in names}) == len(names)


def test_the_bucket_is_private_and_encrypted_and_only_files_marked_as_unneeded_expire(tuned):
    bucket = tuned.follow(tuned.outputs["AttachmentsBucket"])
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert "AES256" in str(bucket["BucketEncryption"])
    assert "VersioningConfiguration" not in bucket  # old versions would outlive the rule
    assert bucket["LifecycleConfiguration"]["Rules"] == [
        {"Status": "Enabled", "ExpirationInDays": 14, "TagFilters": [{"Key": "captcha-pipeline", "Value": "unneeded"}]},
        {"Status": "Enabled", "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1}},
    ]
    [daily] = [rule for rule in tuned.all("Events::Rule") if rule["ScheduleExpression"] == "rate(1 day)"]
    assert target(daily["Targets"][0]["Arn"]) == tuned.function_id("expiry")
    on_the_bucket = {action for action, _ in tuned.grants("expiry") if action.startswith("s3:")}
    assert on_the_bucket == {"s3:ListBucket", "s3:PutObjectTagging"}
    [statement] = tuned.one("BucketPolicy")["PolicyDocument"]["Statement"]
    assert (statement["Effect"], statement["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})


@pytest.mark.parametrize("name", [*RUNNING, "migrate", "reader"])
def test_the_running_functions_only_read_passwords_and_files(tuned, name):
    bucket, secrets = target(tuned.outputs["AttachmentsBucket"]), passwords(tuned).values()
    prefix = f"{ARN.format('secretsmanager')}:secret:Second/targets/*"  # one, however many targets there are
    reading = {("s3:GetObject", f"{bucket}/*"), ("s3:ListBucket", bucket)}
    reading |= {("secretsmanager:GetSecretValue", prefix)}
    granted = {grant for grant in tuned.grants(name) if grant[1] in (bucket, f"{bucket}/*", prefix, *secrets)}
    assert granted == (reading if name in RUNNING else set())
    if name in RUNNING:
        assert tuned.variables(name)["ATTACHMENTS_BUCKET"] == tuned.outputs["AttachmentsBucket"]


def test_a_targets_ca_file_is_shipped_where_the_functions_find_it_without_its_private_key(synthesized, tuned):
    code = tuned.asset(tuned.function_id("worker"))
    shipped = load_settings(code / "pipeline.toml").targets["my-portal"].ca_file
    assert shipped.certificates == (synthesized / "ca.pem").read_text().strip()
    assert "PRIVATE KEY" in (synthesized / "certs/portal.pem").read_text()
    assert "PRIVATE KEY" not in (code / "certs/portal.pem").read_text()
