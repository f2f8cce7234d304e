"""The daily function that marks the attachments which no job needs any more. The bucket deletes only those."""

import os
from datetime import UTC, datetime
from typing import Any

import boto3
from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import parse_stored
from captcha_pipeline.model.retention import FILES_KEPT, UNNEEDED_TAG
from captcha_pipeline.store import Store, bodies
from captcha_pipeline_functions import wiring
from captcha_pipeline_functions.attachments import keys_of


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: Any, context: LambdaContext) -> dict[str, int]:
    """A younger file may belong to a message that is still in a queue, where the database cannot see it."""
    deadline = Deadline.after(wiring.seconds_left(context) * 0.9)
    bucket, s3 = os.environ["ATTACHMENTS_BUCKET"], boto3.client("s3")
    pipeline, cutoff = wiring.reading_pipeline(), datetime.now(UTC) - FILES_KEPT
    needed = _keys_of_jobs(pipeline.store, deadline) | _keys_of_checks(pipeline.settings)
    tags: Any = {"TagSet": [{"Key": key, "Value": value} for key, value in UNNEEDED_TAG.items()]}
    marked = 0
    for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
        for file in page.get("Contents", []):
            if not deadline.left:  # the rest waits for tomorrow
                return {"marked": marked}
            if file["LastModified"] < cutoff and file["Key"] not in needed:
                s3.put_object_tagging(Bucket=bucket, Key=file["Key"], Tagging=tags)
                marked += 1
    return {"marked": marked}


def _keys_of_checks(settings: Settings) -> set[str]:
    return {key for check in settings.checks.values() for files in check.files.values() for key in keys_of(*files)}


def _keys_of_jobs(store: Store, deadline: Deadline) -> set[str]:
    """A job's message is stored for exactly as long as the job can still run."""
    needed, after = set[str](), ""
    while page := store.run(deadline, bodies.with_files, after):
        for row in page:
            needed.update(key for files in parse_stored(row["body"]).files.values() for key in keys_of(*files))
        after = page[-1]["job_id"]
    return needed
