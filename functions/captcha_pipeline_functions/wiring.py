"""Builds a function's clients from its environment, once, at the first invocation."""

import os
from functools import cache

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import load_settings
from captcha_pipeline.model.listener import log
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline_functions.attachments import Bucket
from captcha_pipeline_functions.events import Publisher
from captcha_pipeline_functions.metrics import MetricsListener, publish
from captcha_pipeline_functions.notice_urls import fetch_url
from captcha_pipeline_functions.passwords import fetch_password
from captcha_pipeline_functions.restores import RestoreGuard
from captcha_pipeline_functions.secrets import BadSecret, fetch_api_key, fetch_conninfo
from captcha_pipeline_functions.sqs import SqsQueue

logger = Logger()
# Only the library's: at DEBUG, botocore would log secrets and message bodies.
copy_config_to_registered_loggers(logger, include={log.name})


@cache
def database() -> Database:
    return Database(Secret(_conninfo), on_connect=restore_guard().check)


@cache
def restore_guard() -> RestoreGuard:
    return RestoreGuard(os.environ.get("LATEST_EVENT_PARAMETER"))


def _conninfo() -> str:
    """To a function, a login that it cannot read is an outage like any other. The metric tells the two apart."""
    try:
        return fetch_conninfo()
    except (BadSecret, BotoCoreError, ClientError) as error:
        publish({"DatabaseSecretUnreadable": 1})
        raise DatabaseUnavailable(f"the database's secret cannot be read: {error}") from None


@cache
def queue() -> SqsQueue:
    return SqsQueue(os.environ["QUEUE_URL"], target_of=lambda page: pipeline().settings.target_name(page))


@cache
def pipeline() -> Pipeline:
    bucket = os.environ.get("ATTACHMENTS_BUCKET")
    return Pipeline(
        load_settings(),
        database(),
        Secret(fetch_api_key),
        queue().send_wakes,
        MetricsListener(),
        passwords=fetch_password,
        files=Bucket(bucket) if bucket else None,
        secret_urls=fetch_url,
    )


@cache
def reading_pipeline() -> Pipeline:
    """For the functions that have neither the key nor the queue."""
    return Pipeline(load_settings(), database(), "", send_wakes=None)


@cache
def publisher() -> Publisher:
    return Publisher(pipeline().store, os.environ.get("EVENT_BUS"))


def seconds_left(context: LambdaContext) -> float:
    return context.get_remaining_time_in_millis() / 1000
