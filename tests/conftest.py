"""Keeps every client on loopback, whatever the developer's shell holds."""

import os

import pytest

pytest_plugins = ["tests.support.aws", "tests.support.postgres", "tests.support.rig"]

AMBIENT = ("AWS_", "CDK_", "PG", "CAPTCHAAI_", "CAPTCHA_PIPELINE_", "POWERTOOLS_", "DATABASE_URL")
LOOPBACK = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",  # until a test starts an emulator
    "AWS_EC2_METADATA_DISABLED": "true",
    "CDK_DISABLE_CLI_TELEMETRY": "true",
    "CDK_DISABLE_VERSION_CHECK": "true",
    "JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION": "1",
}

for name in [name for name in os.environ if name.startswith(AMBIENT)]:
    del os.environ[name]
os.environ.update(LOOPBACK)


@pytest.fixture(autouse=True)
def own_index_of_filings(tmp_path_factory, monkeypatch):
    """`run` remembers in the user's state directory where it has filed. Each test is a new user."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("user-state")))
