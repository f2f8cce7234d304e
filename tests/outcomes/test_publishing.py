"""Events reach EventBridge at least once, and a bus that fails holds up no job."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import boto3
import pytest

from captcha_pipeline_functions import admin, wiring
from captcha_pipeline_testing.simulators import Reset
from tests.outcomes.conftest import sweep
from tests.outcomes.schemas import validate


class Bus(BaseHTTPRequestHandler):
    """PutEvents, which can go wrong in ways that moto's cannot."""

    def do_POST(self):
        server = self.server
        entries = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["Entries"]
        details = [json.loads(entry["Detail"]) for entry in entries]
        server.calls.append(details)
        if server.trouble == "cuts":  # after it took them
            server.taken += details
            return
        if server.trouble == "denies":
            self.reply(400, {"__type": "AccessDeniedException"})
            return
        refused = [one for one in details if one["job_id"] == server.trouble]
        server.taken += [one for one in details if one not in refused]
        results = [{"ErrorCode": server.code} if one in refused else {"EventId": "1"} for one in details]
        self.reply(200, {"FailedEntryCount": len(refused), "Entries": results})

    def reply(self, status, data):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def own_publisher(monkeypatch):
    monkeypatch.setenv("EVENT_BUS", uuid4().hex)
    wiring.publisher.cache_clear()
    yield
    wiring.publisher.cache_clear()


@pytest.fixture
def bus(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bus) as server:
        server.calls, server.taken, server.trouble, server.code = [], [], "none", "InternalFailure"
        monkeypatch.setenv("AWS_ENDPOINT_URL_EVENTBRIDGE", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_subscriber_gets_the_event_of_a_job_and_of_a_decision_without_a_sweep(deployment):
    site, bus, sqs, events = deployment.rig.site, wiring.publisher().bus, deployment.sqs, boto3.client("events")
    queue = sqs.create_queue(QueueName=bus)["QueueUrl"]
    pattern = {"source": ["captcha-pipeline"], "detail-type": ["Job ended"], "detail": {"job_id": ["a"]}}
    events.create_event_bus(Name=bus)
    events.put_rule(Name="ends", EventBusName=bus, EventPattern=json.dumps(pattern))
    target = {"Id": "1", "Arn": f"arn:aws:sqs:us-east-1:123456789012:{bus}"}
    events.put_targets(Rule="ends", EventBusName=bus, Targets=[target])

    def received():
        [message] = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
        return json.loads(message["Body"])["detail"]

    site.inject("post", Reset(after=True))
    deployment.send(site.job("a", metadata={"order": 7}))
    deployment.invoke_once()
    first = received()
    admin.handler({"action": "resolve", "job_id": "a", "decision": "posted"}, deployment.context())

    assert [first, received()] == admin.handler({"action": "events"}, deployment.context())["events"]
    assert (first["state"], first["metadata"]) == ("unknown", {"order": 7})
    validate(first, "event")


def test_an_entry_refused_under_a_200_is_sent_again_alone(deployment, bus, capsys):
    rig, bus.trouble = deployment.rig, "job-3"
    job_ids = [f"job-{number}" for number in range(25)]
    for job_id in job_ids:
        rig.deliver({"job_id": job_id})
    sweep(deployment, capsys)
    assert ([len(call) for call in bus.calls], len(bus.taken)) == ([10, 10, 5], 24)

    rig.pass_time(600)
    assert sweep(deployment, capsys)["OldestUnpublishedEventAge"] >= 600
    bus.trouble = "none"
    rig.pass_time(60)
    assert sweep(deployment, capsys)["OldestUnpublishedEventAge"] == 0
    assert sorted(event["job_id"] for event in bus.taken) == sorted(job_ids)


def test_an_event_that_the_bus_can_never_take_is_set_aside_once(deployment, bus, capsys):
    rig, bus.trouble, bus.code = deployment.rig, "bad", "MalformedDetail"
    for job_id in ("bad", "good"):
        rig.deliver({"job_id": job_id})
    sweep(deployment, capsys)
    rig.pass_time(600)
    assert (sweep(deployment, capsys)["OldestUnpublishedEventAge"], len(bus.calls), len(bus.taken)) == (0, 1, 1)
    assert [event["job_id"] for event in rig.operate("events")["events"]] == ["bad", "good"]


@pytest.mark.parametrize(("trouble", "arrivals"), [("denies", ["a", "b", "c"]), ("cuts", ["a", "a", "b", "c"])])
def test_a_failing_bus_is_tried_once_by_a_worker_and_then_left_to_the_sweeper(
    deployment, bus, capsys, trouble, arrivals
):
    rig, bus.trouble = deployment.rig, trouble
    for job_id in "abc":
        deployment.send(rig.site.job(job_id))
        assert deployment.invoke_once() == 1
    assert (len(rig.results()), len(bus.calls), deployment.invoke_once()) == (3, 1, 0)

    bus.trouble = "none"
    rig.pass_time(60)
    assert sweep(deployment, capsys)["OldestUnpublishedEventAge"] == 0
    assert sorted(event["job_id"] for event in bus.taken) == arrivals


def test_a_function_that_is_nearly_out_of_time_does_not_start_to_publish(deployment, bus):
    deployment.send("{")
    deployment.invoke_once(seconds=4)
    assert (len(deployment.rig.operate("events")["events"]), bus.calls) == (1, [])
