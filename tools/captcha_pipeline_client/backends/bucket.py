"""Puts the files of jobs in a bucket, before any message names them."""

from functools import cached_property
from typing import TYPE_CHECKING

import boto3

from captcha_pipeline_client.backends.aws_errors import USUAL, explained
from captcha_pipeline_functions.attachments import digest_key

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class UploadBucket:
    def __init__(self, session: boto3.Session, name: str) -> None:
        self._session, self._name = session, name

    def path_for(self, name: str, sha256: str) -> str:
        return name

    @explained()
    def put(self, name: str, sha256: str, content: bytes) -> None:
        """It goes even if it is there already, which restarts its expiry."""
        self._s3.put_object(Bucket=self._name, Key=digest_key(sha256), Body=content)

    @cached_property
    def _s3(self) -> "S3Client":
        return self._session.client("s3", config=USUAL)
