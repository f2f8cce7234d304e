"""Reads notify_url or heartbeat_url from the stack's secret."""

import os

from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.operations.notice_urls import NoUrl
from captcha_pipeline_functions.secrets import read_secret


def fetch_url(key: str) -> str:
    try:
        return read_secret(os.environ[f"{key.upper()}_SECRET"])
    except (BotoCoreError, ClientError) as error:
        raise NoUrl(f"could not be read from its secret: {type(error).__name__}") from None
