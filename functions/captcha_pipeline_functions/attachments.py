"""The stack's bucket as a source of attachments."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.attachments import Attachment, FileRefused, FileTooLarge
from captcha_pipeline.model.failures import Transient
from captcha_pipeline.model.states import Reason

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

# boto3's defaults could spend minutes, which is longer than an attempt has.
_PATIENCE = Config(connect_timeout=3, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 2})
_CHUNK_BYTES = 1024 * 1024


def digest_key(sha256: str) -> str:
    """Where `send` puts a file, so that a later file of the same name cannot replace a waiting job's."""
    return f"sha256/{sha256}"


def keys_of(*attachments: Attachment) -> Iterator[str]:
    """An attachment lies under its digest or, where an application put it there, under its path."""
    for attachment in attachments:
        if attachment.sha256:
            yield digest_key(attachment.sha256)
        if not {"", ".", ".."} & set(attachment.path.split("/")):  # in a URL, these could lead to another bucket
            yield attachment.path


class Bucket:
    def __init__(self, name: str) -> None:
        self._name = name

    def read(self, attachment: Attachment, limit: int, deadline: Deadline) -> bytes:
        for key in keys_of(attachment):
            try:
                return self._download(key, limit, deadline)
            except ClientError as error:
                if (code := error.response.get("Error", {}).get("Code")) not in ("NoSuchKey", "KeyTooLongError"):
                    raise _outage(f"answered {code}") from None
            except BotoCoreError as error:  # its text holds the key, which may name a person
                raise _outage(f"did not answer: {type(error).__name__}") from None
        raise FileRefused("is not in the stack's bucket. Upload it, or send the job again.")

    def _download(self, key: str, limit: int, deadline: Deadline) -> bytes:
        reply = self._s3.get_object(Bucket=self._name, Key=key)
        try:
            if reply["ContentLength"] > limit:
                raise FileTooLarge
            chunks = []
            for chunk in reply["Body"].iter_chunks(_CHUNK_BYTES):
                if not deadline.left:
                    raise _outage("was too slow")
                chunks.append(chunk)
            return b"".join(chunks)
        finally:
            reply["Body"].close()

    @cached_property
    def _s3(self) -> "S3Client":
        return boto3.Session().client("s3", config=_PATIENCE)  # the default session is not safe among threads


def _outage(what: str) -> Transient:
    return Transient(Reason.INTERNAL_ERROR, f"the bucket of attachments {what}", outage=True)
