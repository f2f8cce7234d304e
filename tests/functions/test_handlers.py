"""The handlers behind moto's SQS, fed as Lambda would feed them."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pytest

from captcha_pipeline_functions import admin, sweeper, worker
from captcha_pipeline_functions.sqs import in_batches
from captcha_pipeline_testing.simulators import Code, Status
from captcha_pipeline_testing.simulators.pages import FORMS

EVENTS = Path(__file__).parents[2] / "events"


def sample(name, site):
    site.more_controls = '<select name="topics" multiple><option>a<option>b</select>'
    text = (EVENTS / name).read_text().replace("https://app.example.test/contact", f"{site.url}/recaptcha_v2")
    return json.loads(text.replace("SITE_KEY", FORMS["recaptcha_v2"].sitekey))


@pytest.mark.parametrize("batch_size", [1, 10])
def test_good_jobs_are_posted_and_recorded_once_and_the_bad_one_reaches_the_dlq(deployment, batch_size):
    site = deployment.rig.site
    bad = json.dumps(site.job("bad", pageurl="https://shop.example.test/"))
    deployment.send(site.job("a"), bad, site.job("b", "turnstile"), site.job("a"), site.job("c", "image"))
    deployment.drain(batch_size=batch_size)

    assert sorted(post.job_id for post in site.posts()) == ["a", "b", "c"]
    assert [result.job_id for result in deployment.rig.results()] == ["a", "b", "c"]
    assert len(deployment.rig.provider.submits()) == 3
    assert deployment.dead_letters() == [bad]


def test_later_records_that_might_not_finish_are_parked_and_woken(deployment):
    site = deployment.rig.site
    deployment.send(*(site.job(name) for name in "abc"))
    assert deployment.invoke_once(seconds=30) == 3
    assert [post.job_id for post in site.posts()] == ["a"]

    sweeper.handler(sample("sweeper.json", site), deployment.context())
    deployment.drain(batch_size=1, seconds=30)
    assert [result.attempts for result in deployment.rig.results()] == [1, 1, 1]


def test_a_wake_at_the_back_of_the_queue_idles_no_invocation(deployment):
    rig = deployment.rig
    rig.operate("pause")
    deployment.send(*(rig.site.job(f"parked-{number}") for number in range(8)))
    deployment.drain()
    deployment.send(*(rig.site.job(f"later-{number}") for number in range(3)))
    admin.handler({"action": "resume"}, deployment.context())

    for invocations in range(1, 12):
        deployment.invoke_once(batch_size=1)
        assert len(rig.site.accepted()) == invocations
    assert [post.job_id for post in rig.site.posts()[:8]] == [f"parked-{number}" for number in range(8)]
    deployment.drain()
    assert (len(rig.site.posts()), deployment.dead_letters()) == (11, [])


def test_a_job_that_fails_with_no_message_of_its_own_reaches_the_dlq_by_its_receives(deployment):
    rig = deployment.rig
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"), job_id="bad")
    deployment.send(rig.site.job("a"), rig.site.job("bad"))
    deployment.invoke_once(seconds=30)  # too little time for the second
    deployment.sqs.purge_queue(QueueUrl=deployment.queue_url)
    deployment.send(rig.site.job("a"))
    deployment.invoke_once()
    assert rig.job("bad").state == "failed"

    sweeper.handler({}, deployment.context())
    deployment.drain()
    assert [json.loads(body)["job_id"] for body in deployment.dead_letters()] == ["bad"]
    assert len(rig.provider.submits("bad")) == 1


def test_a_transient_failure_hides_its_message_and_spares_its_neighbours(deployment):
    site = deployment.rig.site
    site.inject("page", Status(500), job_id="a")
    deployment.send(site.job("a"), site.job("b"))
    assert [deployment.invoke_once(), deployment.invoke_once()] == [2, 0]
    counts = deployment.sqs.get_queue_attributes(QueueUrl=deployment.queue_url, AttributeNames=["All"])["Attributes"]
    assert counts["ApproximateNumberOfMessagesNotVisible"] == "1"
    assert [post.job_id for post in site.posts()] == ["b"]


def test_a_message_that_is_handled_late_in_its_window_is_hidden_anew(deployment):
    site = deployment.rig.site
    deployment.sqs.set_queue_attributes(QueueUrl=deployment.queue_url, Attributes={"VisibilityTimeout": "0"})
    page = site.hold("page")
    deployment.send(site.job())
    with ThreadPoolExecutor() as pool:
        invocation = pool.submit(deployment.invoke_once, batch_size=1)
        page.wait()
        assert "Messages" not in deployment.sqs.receive_message(QueueUrl=deployment.queue_url)
        page.release()
    assert invocation.result() == len(site.accepted()) == 1


def test_with_no_key_jobs_wait_until_the_sweeper_finds_one(deployment, monkeypatch):
    secrets, rig = boto3.client("secretsmanager"), deployment.rig
    monkeypatch.setenv("API_KEY_SECRET", empty := secrets.create_secret(Name=f"{id(rig)}-empty")["ARN"])
    deployment.send(rig.site.job("a"), rig.site.job("b"))
    deployment.drain()
    sweeper.handler({}, deployment.context())
    assert deployment.invoke_once() == 0
    assert (rig.provider.requests(), rig.site.requests(), rig.job("b").reason) == ([], [], "no_key")

    secrets.put_secret_value(SecretId=empty, SecretString=rig.provider.key)
    sweeper.handler({}, deployment.context())
    deployment.drain()
    assert [result.attempts for result in rig.results()] == [1, 1]


@pytest.mark.parametrize(
    ("name", "posted", "failed"),
    [("sqs-job.json", ["order-1042"], []), ("sqs-mixed-batch.json", ["order-1042", "order-1043"], ["2", "4"])],
)
def test_the_sample_events_do_what_their_names_say(deployment, name, posted, failed):
    site = deployment.rig.site
    response = worker.handler(sample(name, site), deployment.context())
    assert [failure["itemIdentifier"][-1] for failure in response["batchItemFailures"]] == failed
    assert [post.job_id for post in site.accepted()] == posted


def test_the_sample_job_posts_its_fields(deployment):
    site = deployment.rig.site
    deployment.send(sample("job.json", site))
    deployment.drain()
    assert site.accepted("order-1042")[0].fields["topics"] == ["a", "b"]


def test_batches_keep_to_ten_entries_and_a_mebibyte():
    assert [len(batch) for batch in in_batches(["x"] * 21)] == [10, 10, 1]
    assert [len(batch) for batch in in_batches(["é" * 131_000] * 9)] == [4, 4, 1]
