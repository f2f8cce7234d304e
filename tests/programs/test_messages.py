"""Messages that are no job as they stand, and stored ones that must still run."""

import base64
import json
from importlib.resources import files

import pytest

from captcha_pipeline.model.job import InvalidJob, parse_job, parse_message, parse_stored, wake_body

JOB = {"job_id": "order-7", "pageurl": "https://app.example.test/contact", "metadata": {"order": 7}}
TEXT = json.dumps(JOB)


@pytest.mark.parametrize(
    ("message", "advice", "job_id"),
    [
        ({"Type": "Notification", "MessageId": "1", "TopicArn": "t", "Message": TEXT}, "raw message", "order-7"),
        ({"version": "0", "detail-type": "Order", "source": "shop", "detail": JOB}, '"$.detail"', "order-7"),
        ({"QueueUrl": "q", "MessageBody": TEXT}, "Send only its body", "order-7"),
        ({"Records": [{"body": TEXT}]}, "an event for a Lambda function", None),
        (TEXT, "encoded as JSON twice", "order-7"),
        ([JOB, JOB], "a message of its own", None),
    ],
)
def test_an_envelope_is_named_once_with_the_job_inside_it(message, advice, job_id):
    with pytest.raises(InvalidJob) as caught:
        parse_message(json.dumps(message))
    [problem] = caught.value.problems
    assert (advice in problem.text, caught.value.job_id) == (True, job_id)
    assert caught.value.metadata_json == ('{"order":7}' if job_id else None)


def test_base64_is_named():
    with pytest.raises(InvalidJob, match="Base64"):
        parse_message(base64.b64encode(TEXT.encode()))


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"job_id": " order-7"}, "has a space"),
        ({"job_id": "order-7 "}, "has a space"),
        ({"metadata": {"ids": [{"big": 2**63}]}}, "over 64 bits"),
        ({"metadata": {"low": -(2**63) - 1}}, "over 64 bits"),
    ],
)
def test_what_is_refused_on_arrival_still_runs_if_it_was_stored(keys, advice):
    body = json.dumps(JOB | keys)
    with pytest.raises(InvalidJob, match=advice) as caught:
        parse_message(body)
    assert caught.value.metadata_json == (None if "metadata" in keys else '{"order":7}')
    assert parse_stored(body) == parse_message(wake_body(body, 1)).job


def test_a_stored_rejection_gets_its_own_kind(rig):
    old_event = {"job_id": "b", "state": "rejected", "reason": "malformed", "message_id": "m", "attempts": 0}
    rig.sql("INSERT INTO captcha_events (kind, detail) VALUES ('Job ended', %s)", json.dumps(old_event))
    rig.sql("DROP TABLE captcha_discards, captcha_restores, captcha_restore_checks")
    rig.sql(files("captcha_pipeline").joinpath("migrations/0011_programs.sql").read_text())
    [event] = rig.operate("events")["events"]
    assert (event["kind"], event["job_id"], event["message_id"], "state" in event) == (
        "Message rejected",
        "b",
        "m",
        False,
    )


def test_an_address_keeps_its_spelling_in_the_message_but_not_in_the_hash():
    signed, plain = (parse_job(JOB | {"pageurl": f"{JOB['pageurl']}?sig={sig}"}) for sig in ("%2f%7e", "%2F~"))
    assert parse_message(signed.body).job.pageurl.endswith("?sig=%2f%7e")
    assert signed.content_hash == plain.content_hash
