"""Jobs in their normal form."""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from captcha_pipeline.model.job import MAX_JOB_BYTES, Job, JobId
from captcha_pipeline_client.sheets.headings import PLAIN_FIELDS

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"), sort_keys=True)
_check_id = TypeAdapter(JobId).validator.validate_python


class Entry(NamedTuple):
    job_id: str
    content_hash: str
    body: str


class Lookalikes:
    """Most jobs of a file differ from the one before only in their id and their fields' text, which may be any text.

    Their entries are made from that one's, which takes far less time than the model.
    """

    def __init__(self) -> None:
        self._keys: dict[str, Any] | None = None
        self._example: Job | None = None
        self._message: dict[str, Any] | None = None

    def learn(self, data: dict[str, Any], job: Job) -> None:
        keys = _other_keys(data)
        is_plain = all(type(value) is str for value in keys.values())
        self._keys, self._example, self._message = keys if is_plain else None, job, None

    def entry(self, data: Any) -> Entry | None:
        """None if the model must decide."""
        if not (self._example and type(data) is dict and _other_keys(data) == self._keys):
            return None
        if self._message is None:
            self._message = json.loads(self._example.body)
            entry = _entry(self._message, self._message.pop(PLAIN_FIELDS, {}))
            if entry != (self._example.job_id, self._example.content_hash, self._example.body):
                self._keys = None  # its body holds more than its content
                return None
        fields, plain = data.get("fields"), data.get(PLAIN_FIELDS, {})
        if type(fields) is not dict or "" in fields or set(map(type, fields.values())) != {str}:
            return None
        if type(plain) is not dict or not set(map(type, plain.values())) <= {str}:
            return None
        try:
            return _entry(self._message | {"job_id": _check_id(data.get("job_id")), "fields": fields}, plain)
        except ValueError:
            return None


def _other_keys(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"job_id": "", "fields": "", PLAIN_FIELDS: ""}


def _entry(message: dict[str, Any], plain: dict[str, str]) -> Entry | None:
    content = _ENCODER.encode(message)
    body = _ENCODER.encode(message | {PLAIN_FIELDS: plain}) if plain else content
    if len(body.encode()) > MAX_JOB_BYTES or "\ufffe" in body or "\uffff" in body:
        return None
    return Entry(message["job_id"], sha256(content.encode()).hexdigest(), body)
