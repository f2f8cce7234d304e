"""Messages that hold a job inside something else, and how to send the job itself."""

import json
from typing import Any, NamedTuple

ENCODED_AS_BASE64 = "the message is encoded as Base64. Send the job's JSON as plain text, with SendMessage."
BASE64_OBJECT_STARTS = ("eyJ", "ewo", "eyA")  # how {" begins, and { before a line break or a space


class Envelope(NamedTuple):
    advice: str
    content: Any  # the job, if it could be read


def envelope_of(data: Any) -> Envelope | None:
    """None for what may be a job itself."""
    match data:
        case {"job_id": _}:
            return None
        case {"Type": "Notification", "Message": inner}:
            fix = "Turn on raw message delivery for the subscription, so that the queue gets the job itself."
            return Envelope(f"the message is an SNS notification, not a job. {fix}", _decoded(inner))
        case {"detail-type": _, "detail": inner}:
            fix = 'Set the input path of the rule\'s target to "$.detail", so that the queue gets the job itself.'
            return Envelope(f"the message is an EventBridge event, not a job. {fix}", inner)
        case {"Records": list()}:
            fix = "Send each job itself as the body of one message."
            return Envelope(f"the message is an event for a Lambda function, not a job. {fix}", None)
        case {"MessageBody": inner} | {"Body": inner, "ReceiptHandle": _} | {"body": inner, "receiptHandle": _}:
            return Envelope("the message holds another SQS message, not a job. Send only its body.", _decoded(inner))
        case str() if isinstance(inner := _decoded(data), dict):
            fix = "Encode the job once: do not pass text that is JSON already to json.dumps or JSON.stringify."
            return Envelope(f"the message is a job that was encoded as JSON twice. {fix}", inner)
        case list():
            return Envelope("the message is a list. Send each job as a message of its own.", None)
    return None


def _decoded(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return text
