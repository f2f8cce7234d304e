"""The real `cdk deploy` against ministack: of app.py, and of an app that uses the construct.

Both are in one file so that the other tests run while the second stack waits a minute for its first sweep.
"""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest

from captcha_pipeline.operations.notice_delivery import TEST_NOTICE
from captcha_pipeline_client import Client
from captcha_pipeline_testing.simulators import Refuse, SimulatedProvider, SimulatedSite
from tests.checks.watch import Webhook
from tests.deploy.emulator import eventually
from tests.deploy.stack import DEPLOY
from tests.infra.host import documented_app
from tests.portals.portal import SimulatedPortal

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def provider():
    with SimulatedProvider(threads=2, solve_time=0.3) as provider:
        yield provider


@pytest.fixture(scope="module")
def site(provider):
    with SimulatedSite(provider) as site:
        yield site


@pytest.fixture(scope="module")
def shop_site():
    """With a plan of its own, so that each stack's use of its plan can be told."""
    with SimulatedProvider(threads=2, solve_time=0.3) as provider, SimulatedSite(provider) as site:
        yield site, provider


@pytest.fixture(scope="module")
def portal(shop_site):
    with SimulatedPortal(shop_site[1], steps=2) as portal:
        yield portal


@pytest.fixture(scope="module")
def deployed(prepare, provider, site, shop_site, portal):
    """Both stacks, with no key yet."""
    own_site, own_provider = shop_site
    check = {key: value for key, value in own_site.job("check").items() if key != "job_id"} | {"every": "1m"}
    tables = {"targets": {"site": own_site.target(), "portal": portal.target()}, "checks": {"contact": check}}
    shop = prepare("Shop", own_provider, own_site, tables | {"notify_url": "secret"}, attachments=True)
    shop = replace(shop, app=shop.settings.parent, construct="Forms")
    (shop.app / "app.py").write_text(documented_app())
    (shop.app / "cdk.json").write_text(json.dumps({"app": f'"{sys.executable}" app.py'}))
    stacks = prepare("Main", provider, site), shop
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda stack: stack.must(*DEPLOY), stacks))
    return stacks


@pytest.fixture(scope="module")
def stack(deployed, provider):
    deployed[0].command("set-key", stdin=provider.key)
    return deployed[0]


@pytest.fixture(scope="module", autouse=True)
def shop(deployed, shop_site):
    """It gets a job, and only then its key."""
    shop, (site, provider) = deployed[1], shop_site
    shop.send(site.job("early"))
    eventually(lambda: shop.admin(action="list", reason="no_key")["jobs"])
    assert provider.submits("early") == []
    shop.set_key(provider.key)
    return shop


def event_for(shop, job_id):
    """The first that the subscriber's queue gets for that job."""
    sqs = shop.aws.client("sqs")
    [url] = [url for url in sqs.list_queues()["QueueUrls"] if "Outcomes" in url]

    def received():
        messages = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=0).get("Messages", [])
        return [event for each in messages if (event := json.loads(each["Body"]))["detail"]["job_id"] == job_id]

    return eventually(received)[0]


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


def test_a_mixed_dlq_is_listed_partly_redriven_and_partly_discarded(stack, site):
    def listed():
        letters = map(json.loads, stack.command("dlq", "--json").splitlines())
        return sorted((letter["job_id"], letter["reason"], letter["redrive_helps"]) for letter in letters)

    site.inject("post", Refuse(), job_id="refused")
    stack.send(site.job("filed"))
    eventually(lambda: "filed" in stack.results())
    stack.send(site.job("refused"))
    stack.send(site.job("filed", fields={"name": "Grace"}))
    stack.send({"detail-type": "Order placed", "detail": site.job("wrapped")})
    eventually(lambda: stack.dead_letters() == 3)
    conflict = ("filed", "conflict", "no")
    assert listed() == [conflict, ("refused", "post_refused", "after_fix"), ("wrapped", "malformed", "no")]

    stack.command("dlq", "redrive", "refused")
    stack.command("dlq", "discard", "--reason", "malformed", stdin="y\n")
    eventually(lambda: "refused" in stack.results())
    assert (listed(), len(site.accepted("refused")), len(site.posts("filed"))) == ([conflict], 1, 1)
    assert "wrapped" in stack.command("dlq", "--discarded")


def test_the_client_sends_a_job_and_reads_its_outcome(stack, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", stack.aws.url)
    client = Client.for_stack(stack.name)
    client.send(site.job("by-client"))
    assert client.wait("by-client", timeout=60).receipt == site.reference("by-client")
    assert "by-client" in [event.job_id for event in client.events()]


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


def test_a_failed_migration_fails_the_deploy_and_leaves_no_worker(prepare, provider, site):
    broken = prepare("Broken", provider, site)
    with psycopg.connect(broken.conninfo) as connection:
        connection.execute("create table captcha_jobs (in_the_way text)")

    result = broken.cdk(*DEPLOY, "--no-rollback")
    assert result.returncode != 0
    assert "already exists" in result.stdout
    assert "migrate" in broken.functions().values()
    assert "worker" not in broken.functions().values()


def test_a_bad_setting_stops_the_deploy_with_its_fix_and_no_traceback(prepare, provider, site):
    mistaken = prepare("Mistaken", provider, site)
    mistaken.settings.write_text("provider.threads = 200")
    result = mistaken.cdk(*DEPLOY)
    assert result.returncode != 0
    assert "Choose a larger aws.database_instance" in result.stdout
    assert "Traceback" not in result.stdout


def test_a_second_stack_waits_for_its_key_and_then_its_schedule_starts_the_job(stack, shop, shop_site):
    eventually(lambda: "early" in shop.results(), seconds=150)
    assert len(shop_site[0].accepted("early")) == 1
    assert "early" not in stack.results()


def test_a_jobs_event_reaches_the_subscribers_queue_with_its_metadata_and_no_field(shop, shop_site):
    site, _ = shop_site
    metadata = {"order": 1042, "customer": "Zoë"}
    shop.send(site.job("with-metadata") | {"metadata": metadata, "fields": {"name": "Ada Private"}})

    event = event_for(shop, "with-metadata")
    assert (event["source"], event["detail-type"]) == ("captcha-pipeline", "Job ended")
    expected = {"state": "succeeded", "target": "site", "metadata": metadata}
    assert event["detail"].items() >= (expected | {"receipt": site.reference("with-metadata")}).items()
    assert "Ada Private" not in json.dumps(event)


def test_a_message_that_is_no_job_reaches_the_subscriber_as_rejected(shop):
    shop.send({"job_id": "no-page", "metadata": {"order": 7}})
    event = event_for(shop, "no-page")
    assert (event["detail-type"], event["detail"]["metadata"]) == ("Message rejected", {"order": 7})


def test_send_files_a_job_with_its_attachment_under_the_account_of_set_password(shop, portal):
    content = bytes(range(256)) * 4096
    (shop.app / "report.pdf").write_bytes(content)
    (shop.app / "filings.jsonl").write_text(json.dumps(portal.job("filing", files={"Report": "report.pdf"})))
    shop.command("set-password", "portal", stdin=portal.password)
    shop.command("send", "filings.jsonl")

    assert event_for(shop, "filing")["detail"]["state"] == "succeeded"
    [filing] = portal.filings()
    assert filing.user == portal.target()["sign_in"]["user"]
    assert filing.files == {"report": [("report.pdf", hashlib.sha256(content).hexdigest())]}


def test_the_sweeper_runs_a_check_which_is_then_up(shop, shop_site):
    [sweeper] = [name for name, module in shop.functions().items() if module == "sweeper"]

    def is_up():
        shop.aws.invoke(sweeper, {})  # sooner than the schedule would
        return shop.admin(action="checks")["checks"][0]["status"] == "up"

    eventually(is_up, seconds=150)
    assert any(post.job_id.startswith("check-contact-") for post in shop_site[0].accepted())
    [noted] = [one for one in shop.aws.client("ssm").describe_parameters()["Parameters"] if "Shop" in one["Name"]]
    assert int(shop.aws.client("ssm").get_parameter(Name=noted["Name"])["Parameter"]["Value"]) > 0
    assert json.loads(shop.command("checks", "--json")).items() >= {"name": "contact", "status": "up"}.items()


def test_notices_go_to_the_address_of_set_url(shop):
    with Webhook() as webhook:
        shop.command("set-url", "notify_url", stdin=webhook.url)
        shop.admin(action="doctor", notify=True)
        assert TEST_NOTICE in webhook.accepted
