"""Jobs in their normal form."""

import json
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from captcha_pipeline.model.id_free_content import IdFreeContent
from captcha_pipeline.model.job import MAX_JOB_BYTES, Job, JobId
from captcha_pipeline_client.sheets.headings import PLAIN_FIELDS

_check_id = TypeAdapter(JobId).validator.validate_python


class Entry(NamedTuple):
    job_id: str
    content_hash: str
    body: str


Digested = tuple[Entry, str]  # with the digest of its content without the id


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

    def entry(self, data: Any) -> Digested | None:
        """None if the model must decide."""
        if not (self._example and type(data) is dict and _other_keys(data) == self._keys):
            return None
        if self._message is None:
            job = self._example
            self._message = message = _in_order({"fields": {}, PLAIN_FIELDS: {}} | json.loads(job.body))
            made = _entry(message, job.job_id, message["fields"], job.plain_fields)
            if not made or made[0] != (job.job_id, job.content_hash, job.body):
                self._keys = None  # its body holds more than its content
                return None
        fields, plain = data.get("fields"), data.get(PLAIN_FIELDS, {})
        if type(fields) is not dict or "" in fields or set(map(type, fields.values())) != {str}:
            return None
        if type(plain) is not dict or not set(map(type, plain.values())) <= {str}:
            return None
        try:
            return _entry(self._message, _check_id(data.get("job_id")), fields, plain)
        except ValueError:
            return None


def _other_keys(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"job_id": "", "fields": "", PLAIN_FIELDS: ""}


def _entry(message: dict[str, Any], job_id: str, fields: dict[str, str], plain: dict[str, str]) -> Digested | None:
    """`message` has its keys in order, with a place for each of these."""
    message = message | {"job_id": job_id, "fields": _in_order(fields), PLAIN_FIELDS: _in_order(plain)}
    with_plain = to_json(message) if plain else None
    del message[PLAIN_FIELDS]
    content = to_json(message)
    encoded = with_plain or content
    body = encoded.decode()
    if len(encoded) > MAX_JOB_BYTES or "\ufffe" in body or "\uffff" in body:
        return None
    return Entry(job_id, sha256(content).hexdigest(), body), IdFreeContent.of(content.decode(), job_id).digest


def _in_order(table: dict[str, Any]) -> dict[str, Any]:
    return dict(sorted(table.items()))
