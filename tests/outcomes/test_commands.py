"""`events`, and where commands find their database or their stack."""

import json
import subprocess
import sys

import click
import psycopg
import pytest
from click.testing import CliRunner
from psycopg.conninfo import make_conninfo

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.operations.form_check import FormCheck
from captcha_pipeline_cli.commands import options
from captcha_pipeline_client.backends.stack import Stack
from tests.cli.aws import EmulatedStack, create_stack
from tests.cli.terminal import command, json_lines

NOT_READY = (
    502,
    {"message": "Lambda is initializing your function."},
    {"X-Amzn-ErrorType": "ResourceNotReadyException"},
)
REJECT = "INSERT INTO captcha_rejections SELECT 'm' || n, now(), NULL, 'malformed', '' FROM generate_series(1, %s) n"


@pytest.fixture
def stack(rig, moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    return EmulatedStack(rig, monkeypatch)


def test_events_are_printed_in_order_past_a_page_from_a_stack_or_a_database(stack, rig):
    rig.deliver(rig.site.job("a"))
    rig.sql(REJECT, 300)
    for where in (stack.flags, ("--database-url", rig.conninfo)):
        events = json_lines(command("events", *where, "--json"))
        assert [event["message_id"] for event in events] == [None, *(f"m{n}" for n in range(1, 301))]
        assert json_lines(command("events", *where, "--json", "--after", events[-2]["event_id"])) == events[-1:]
    assert (
        command("events", *where).stdout.splitlines()[0].endswith("UTC  Job ended  a  succeeded  accepted  REF-000001")
    )
    nothing = command("events", *where, "--after", 301)
    assert (nothing.exit_code, nothing.stdout, nothing.stderr) == (0, "", "No event has come after 301.\n")


def test_following_prints_each_event_at_once_and_outwaits_an_outage(rig, postgres_server):
    def allow_connections(allowed):
        with psycopg.connect(postgres_server.conninfo, autocommit=True) as server:
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            server.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])

    [(name,)] = rig.sql("SELECT current_database()")
    rig.deliver("{", "before")
    # The outage must outlast the patience, which is shortened for that.
    code = "from captcha_pipeline_client.backends import local; local.PATIENCE = 0\n"
    code += "from captcha_pipeline_cli.main import main; main()"
    arguments = [sys.executable, "-c", code, "events", "--follow", "--json", "--database-url", rig.conninfo]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as follower:
        try:
            assert json.loads(follower.stdout.readline())["message_id"] == "before"
            allow_connections(False)
            assert "Trying again" in follower.stderr.readline()
            allow_connections(True)
            rig.deliver("{", "after")
            assert json.loads(follower.stdout.readline())["message_id"] == "after"
        finally:
            follower.terminate()


def test_reading_creates_no_table(conninfo):
    result = command("status", "--database-url", conninfo)
    assert (result.exit_code, "has no tables" in result.stderr) == (2, True)
    with psycopg.connect(conninfo) as connection:
        assert connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == []


@pytest.mark.parametrize("arguments", ["status", "pause", "cancel a"])
def test_a_database_of_a_newer_release_is_refused_and_left_as_it_was(rig, arguments):
    rig.sql("INSERT INTO captcha_migrations VALUES ('9999_later.sql')")
    result = command(*arguments.split(), "--database-url", rig.conninfo)
    assert (result.exit_code, "Upgrade captcha-pipeline here" in result.stderr) == (2, True)
    assert rig.sql("SELECT * FROM captcha_gates WHERE until > now()") == []


def test_a_role_that_may_only_select_can_read(rig):
    rig.deliver(rig.site.job("a"))
    [(role,)] = rig.sql("SELECT 'reader_' || current_database()")
    rig.sql(f"CREATE ROLE {role} LOGIN")
    where = ("--database-url", make_conninfo(rig.conninfo, user=role))
    refused = command("status", *where)
    assert (refused.exit_code, "permission denied" in refused.stderr) == (2, True)

    rig.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    shown = {"status": "recaptcha_v2", "show a": "succeeded", "results": "succeeded", "events": "Job ended"}
    for arguments, word in shown.items():
        result = command(*arguments.split(), *where)
        assert (result.exit_code, word in result.stdout) == (0, True), result.output


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {"database_url": "from-env", "amqp_url": "amqp://from-env"}),
        ("--database-url flag --amqp-url flag", {"database_url": "flag", "amqp_url": "flag"}),
        ("--state folder --queue-url flag", {"state": "folder", "queue_url": "flag"}),
        ("--stack Name", {"stack": "Name", "amqp_url": "amqp://from-env"}),
    ],
)
def test_urls_come_from_the_environment_unless_a_flag_says_otherwise(flags, expected):
    @click.command()
    @options.stack_or_state
    @options.queue_url
    @options.amqp_url
    def show(**given):
        click.echo(json.dumps({key: str(value) for key, value in given.items() if value is not None}))

    variables = {"DATABASE_URL": "from-env", "AMQP_URL": "amqp://from-env", "QUEUE_URL": ""}
    environment = {f"CAPTCHA_PIPELINE_{name}": value for name, value in variables.items()}
    assert json_lines(CliRunner().invoke(show, flags.split(), env=environment)) == [expected]


def test_an_idle_admin_function_is_waited_for_but_not_for_a_solve(stack, rig):
    stack.refusals = [NOT_READY] * 2
    result = command("pause", *stack.flags)
    assert (result.exit_code, result.stderr.count("was idle"), stack.events) == (
        0,
        1,
        [{"action": "pause", "target": None}],
    )

    stack.refusals = [NOT_READY] * 2
    with pytest.raises(UserError, match="buys a solve is not repeated"):
        Stack(stack.name, None, None).perform(FormCheck(url=f"{rig.site.url}/turnstile", solve=True))
    assert (len(stack.refusals), rig.provider.submits()) == (1, [])


def test_a_pipeline_inside_another_stack_is_found_by_its_constructs_path(moto_url, monkeypatch):
    def outputs(prefix):
        return {
            prefix + key: prefix + key for key in ("QueueUrl", "DeadLetterQueueUrl", "AdminFunction", "ApiKeySecret")
        }

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    create_stack("OnePipeline", outputs("Forms") | {"QueueUrl": "the app's own", "BlogAdminFunction": "too"})
    create_stack("TwoPipelines", outputs("Forms") | outputs("FormsEuWest"))
    for name, prefix in {
        "OnePipeline": "Forms",
        "TwoPipelines/Forms": "Forms",
        "TwoPipelines/Forms/Eu-West": "FormsEuWest",
    }.items():
        assert Stack(name, None, None).output("QueueUrl") == f"{prefix}QueueUrl"
    for name in ("TwoPipelines", "TwoPipelines/Other"):
        with pytest.raises(UserError, match="Give --stack TwoPipelines/Forms or --stack TwoPipelines/FormsEuWest"):
            Stack(name, None, None)


def test_credentials_from_aws_login_say_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[profile me]\nlogin_session = arn:aws:iam::123456789012:user/me\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setattr("botocore.credentials.EC", None)  # as without the package
    result = command("status", "--stack", "CaptchaPipeline", "--profile", "me")
    assert (result.exit_code, 'pip install "botocore[crt]"' in result.stderr) == (2, True)
