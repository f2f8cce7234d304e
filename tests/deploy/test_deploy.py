"""The real `cdk bootstrap` and `cdk deploy` against ministack, with a real Postgres as the outside database."""

import json
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
import trustme

from captcha_pipeline_cli.simulators import Refuse, SimulatedProvider, SimulatedSite
from tests.deploy.emulator import Emulator, eventually, ministack
from tests.infra.host import database_secret, write_settings
from tests.support.postgres import FAST, PrivatePostgres, free_port

pytestmark = pytest.mark.timeout(600)
DEPLOY = ("deploy", "--require-approval=never")


@dataclass
class Stack:
    aws: Emulator
    name: str
    settings: Path
    conninfo: str

    def cdk(self, *arguments):
        return self.aws.cdk(*arguments, settings=self.settings)

    def must(self, *arguments):
        result = self.cdk(*arguments)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def output(self, name):
        return self.aws.outputs(self.name)[name]

    def send(self, job):
        self.aws.client("sqs").send_message(QueueUrl=self.output("QueueUrl"), MessageBody=json.dumps(job))

    def admin(self, **event):
        return self.aws.invoke(self.output("AdminFunction"), event)

    def results(self):
        with psycopg.connect(self.conninfo) as connection:
            return dict(connection.execute("select job_id, receipt from captcha_results"))

    def set_key(self, key):
        self.aws.client("secretsmanager").put_secret_value(SecretId=self.output("ApiKeySecret"), SecretString=key)


@pytest.fixture(scope="module")
def provider():
    with SimulatedProvider(threads=2, solve_time=0.3) as provider:
        yield provider


@pytest.fixture(scope="module")
def site(provider):
    with SimulatedSite(provider) as site:
        yield site


@pytest.fixture(scope="module")
def prepare(tmp_path_factory, provider, site):
    """Makes a stack's database, secret and settings file, in one bootstrapped account."""
    folder, authority = tmp_path_factory.mktemp("deploy"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    network = {"listen_addresses": "127.0.0.1", "port": free_port()}
    postgres = PrivatePostgres(tmp_path_factory.mktemp("postgres"), FAST | network)

    def prepare(name):
        conninfo, login = database_secret(postgres, name.lower())
        arn = aws.client("secretsmanager").create_secret(Name=f"{name}-postgres", SecretString=login)["ARN"]
        own = {"stack_name": name, "database_secret": arn, "database_ca": "ca.pem"}
        return Stack(aws, name, write_settings(folder / f"{name}.toml", provider, site, **own), conninfo)

    try:
        postgres.start()
        postgres.serve_tls(authority.issue_cert("127.0.0.1"))
        with ministack(folder) as aws:
            prepare("Bootstrap").must("bootstrap")
            yield prepare
    finally:
        postgres.stop(immediate=True)


@pytest.fixture(scope="module")
def stack(prepare, provider):
    stack = prepare("Main")
    stack.must(*DEPLOY)
    stack.set_key(provider.key)
    return stack


def test_each_message_is_posted_once_and_recorded_within_the_plan(stack, provider, site):
    types = ("recaptcha_v2", "recaptcha_v3", "turnstile", "image") * 2
    jobs = [site.job(f"order-{number}", type) for number, type in enumerate(types)]
    for job in jobs + jobs[:2]:
        stack.send(job)

    ids = {job["job_id"] for job in jobs}
    eventually(lambda: stack.results().keys() >= ids)
    assert {job_id: len(site.posts(job_id)) for job_id in ids} == dict.fromkeys(ids, 1)
    assert stack.results().items() >= {job_id: site.reference(job_id) for job_id in ids}.items()
    assert provider.peak_weight <= provider.threads


def test_a_failed_job_is_dead_lettered_and_succeeds_after_a_redrive(stack, site):
    sqs, dead_letters = stack.aws.client("sqs"), stack.output("DeadLetterQueueUrl")
    site.inject("post", Refuse(), job_id="refused")
    stack.send(site.job("refused"))

    [letter] = eventually(lambda: sqs.receive_message(QueueUrl=dead_letters).get("Messages"))
    job = stack.admin(action="show", job_id="refused")["job"]
    assert (job["state"], job["reason"], site.accepted("refused")) == ("failed", "post_refused", [])

    # What SQS's redrive task does, which ministack lacks: the same body, under a new id.
    sqs.send_message(QueueUrl=stack.output("QueueUrl"), MessageBody=letter["Body"])
    sqs.delete_message(QueueUrl=dead_letters, ReceiptHandle=letter["ReceiptHandle"])
    eventually(lambda: "refused" in stack.results())
    assert len(site.accepted("refused")) == 1


def test_the_admin_function_pauses_and_resumes_the_workers(stack, provider, site):
    stack.admin(action="pause")
    stack.send(site.job("held"))
    eventually(lambda: stack.admin(action="list", reason="paused")["jobs"])
    assert provider.submits("held") == []

    stack.admin(action="resume")
    eventually(lambda: "held" in stack.results())
    assert len(site.accepted("held")) == 1


def test_deploying_unchanged_source_changes_nothing(stack):
    assert "(no changes)" in stack.must(*DEPLOY)


def test_a_second_stack_waits_for_its_key_and_then_its_schedule_starts_the_job(stack, prepare, provider, site):
    second = prepare("Second")
    second.must(*DEPLOY)
    second.send(site.job("early"))
    eventually(lambda: second.admin(action="list", reason="no_key")["jobs"])
    assert provider.submits("early") == []

    second.set_key(provider.key)
    eventually(second.results, seconds=150)
    assert len(site.accepted("early")) == 1
    assert "early" not in stack.results()


def test_a_failed_migration_fails_the_deploy_and_leaves_no_worker(prepare):
    broken = prepare("Broken")
    with psycopg.connect(broken.conninfo) as connection:
        connection.execute("create table captcha_jobs (in_the_way text)")

    result = broken.cdk(*DEPLOY, "--no-rollback")
    assert result.returncode != 0
    assert "already exists" in result.stdout
    functions = broken.aws.client("lambda").list_functions()["Functions"]
    handlers = {function["Handler"] for function in functions if function["FunctionName"].startswith("Broken")}
    assert "captcha_pipeline_functions.migrate.handler" in handlers
    assert "captcha_pipeline_functions.worker.handler" not in handlers


def test_a_bad_setting_stops_the_deploy_with_its_fix_and_no_traceback(prepare):
    mistaken = prepare("Mistaken")
    mistaken.settings.write_text("provider.threads = 200")
    result = mistaken.cdk(*DEPLOY)
    assert result.returncode != 0
    assert "Choose a larger aws.database_instance" in result.stdout
    assert "Traceback" not in result.stdout
