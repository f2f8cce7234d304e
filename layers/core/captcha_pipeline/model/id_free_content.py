"""A job's content without its id, by which a row is known again after it was given another id."""

import json
from hashlib import sha256
from typing import NamedTuple, Self

_quoted = json.JSONEncoder(ensure_ascii=False).encode


def id_member(job_id: str) -> str:
    """The id as it stands in a job's normal form. A comma always follows, since pageurl sorts after it."""
    return f'"job_id":{_quoted(job_id)},'


class IdFreeContent(NamedTuple):
    """The text that a content hash is made of, on either side of the id."""

    before: str
    after: str

    @classmethod
    def of(cls, content: str, job_id: str) -> Self:
        before, _, after = content.rpartition(id_member(job_id))  # a field can be named job_id too, and comes first
        return cls(before, after)

    @property
    def digest(self) -> str:
        """It is stored, and migration 0008 computes the same."""
        return sha256((self.before + self.after).encode()).hexdigest()[:32]
