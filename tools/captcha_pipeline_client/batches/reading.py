"""A file's jobs as rows of a plan, before the database is asked about them."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256

from pydantic_core import to_json

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.id_free_content import IdFreeContent
from captcha_pipeline.model.job import parse_message
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline_client.batches.rows import PlannedRow, RowOutcome
from captcha_pipeline_client.sheets import Entry, JobFile
from captcha_pipeline_client.sheets.headings import PLAIN_FIELDS


@dataclass
class ReadFile:
    rows: list[PlannedRow] = field(default_factory=list)
    origins: dict[str, set[str]] = field(default_factory=dict)  # by target, those of its rows' pages
    refusals: dict[str, str] = field(default_factory=dict)  # by id, why no target may take the row
    former_ids: dict[str, str] = field(default_factory=dict)  # by id, what an earlier release read from its cell


def read_rows(jobs: JobFile, settings: Settings) -> ReadFile:
    read, now = ReadFile(), datetime.now(UTC)
    last_route, key, last_key, lane, refusal = None, None, None, None, ""
    for row in jobs.rows():
        if row.route != last_route:
            message, last_route = json.loads(row.body), row.route
            key = (message["pageurl"].partition("?")[0], message.get("submit_url"), message.get("type"))
        if lane is None or key != last_key:  # most rows go where the one before goes
            job, last_key, refusal = settings.with_defaults(parse_message(row.body).job), key, ""
            try:
                lane = Lane(job.type, settings.authorize(job.pageurl, job.submit_url, job.type, now))
                read.origins.setdefault(lane.target, set()).add(Url.parse(job.pageurl).origin)
            except Permanent as error:
                lane, refusal = Lane(job.type, ""), error.detail
        if refusal:
            read.refusals[row.job_id] = refusal
        if row.former_id:
            read.former_ids[row.job_id] = row.former_id
        facts = (row.digest, row.line, row.address, lane, row.earlier, RowOutcome(row.job_id))
        read.rows.append(PlannedRow(row.job_id, row.content_hash, *facts))
    return read


def id_free_content(entry: Entry) -> IdFreeContent:
    if sha256(entry.body.encode()).hexdigest() == entry.content_hash:
        return IdFreeContent.of(entry.body, entry.job_id)
    message = json.loads(entry.body)
    message.pop(PLAIN_FIELDS, None)  # the usual reason, and far quicker than the model
    if sha256(content := to_json(message)).hexdigest() == entry.content_hash:
        return IdFreeContent.of(content.decode(), entry.job_id)
    return parse_message(entry.body).job.id_free_content  # its body holds more than its content, such as metadata
