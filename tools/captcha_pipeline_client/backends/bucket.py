"""Puts the files of jobs in a bucket, before any message names them."""

import boto3

from captcha_pipeline_client.backends.aws_errors import USUAL, explained
from captcha_pipeline_functions.attachments import digest_key


class UploadBucket:
    @explained()
    def __init__(self, name: str, session: boto3.Session | None = None) -> None:
        self._name = name
        self._s3 = (session or boto3.Session()).client("s3", config=USUAL)

    def path_for(self, name: str, sha256: str) -> str:
        return name

    @explained()
    def put(self, name: str, sha256: str, content: bytes) -> None:
        """It goes even if it is there already, which restarts its expiry."""
        self._s3.put_object(Bucket=self._name, Key=digest_key(sha256), Body=content)
