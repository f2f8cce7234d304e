"""Sends to notify_url and heartbeat_url. Those addresses are credentials, so no log line or error holds them."""

import json
from typing import NamedTuple

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.secret_urls import needs_apprise
from captcha_pipeline.http.session import HttpError, Session
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations import apprise_delivery
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.notice_urls import NoUrl, url_of
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.store import notices

TEST_NOTICE = {"text": "A test from captcha-pipeline. Incidents of its scheduled checks will appear here."}
_MAX_DOUBLINGS = 3
_LONGEST_RETRY_AFTER = 3600


class Refusal(NamedTuple):
    error: str  # goes on from the key's name
    retry_after: float = 0


def send_notices(pipeline: Context, deadline: Deadline) -> None:
    """Stops at the first that fails. A sweeper that dies before it has noted a success leaves it to be sent again."""
    store, timing, is_set = pipeline.store, pipeline.settings.timing, bool(pipeline.settings.notify_url)
    sending = deadline.within(timing.http_timeout)
    # A post that the deadline cuts short may arrive all the same, and would be repeated: so none starts late.
    last_start = sending.less(sending.left / 2)
    while is_set and last_start.left and (notice := store.run(deadline, notices.take, 2 * timing.http_timeout)):
        refusal = _send(pipeline, "notify_url", notice["change"] | {"notice_id": notice["id"]}, sending)
        if refusal is None:
            store.run(deadline, notices.remove, notice["id"])
            continue
        log.warning("notice not delivered", extra={"notice_id": notice["id"], "detail": f"notify_url {refusal.error}"})
        backoff = timing.retry_delay * 2 ** min(notice["attempts"] - 1, _MAX_DOUBLINGS)
        delay = max(backoff, min(refusal.retry_after, _LONGEST_RETRY_AFTER))
        store.run(deadline, notices.postpone, notice["id"], refusal.error, delay)
        return


def send_heartbeat(pipeline: Context, deadline: Deadline) -> None:
    is_due = pipeline.settings.heartbeat_url and pipeline.store.run(deadline, notices.take_heartbeat)
    if is_due and (refusal := _send(pipeline, "heartbeat_url", None, deadline)):
        log.warning("heartbeat not delivered", extra={"detail": f"heartbeat_url {refusal.error}"})


def deliver(url: str, notice: Json, deadline: Deadline) -> Refusal | None:
    if not needs_apprise(url):
        return _request(url, notice, deadline)
    error = apprise_delivery.send(url, notice, deadline)
    return Refusal(error) if error else None


def _send(pipeline: Context, key: str, notice: Json | None, deadline: Deadline) -> Refusal | None:
    try:
        url = url_of(pipeline.settings, key, pipeline.secret_urls)
    except NoUrl as why:
        return Refusal(str(why))
    return _request(url, None, deadline) if notice is None else deliver(url, notice, deadline)


def _request(url: str, payload: Json | None, deadline: Deadline) -> Refusal | None:
    try:
        if payload is None:
            reply = Session().request("GET", Url.parse(url), deadline)
        else:
            headers, body = {"Content-Type": "application/json"}, json.dumps(payload).encode()
            reply = Session().request("POST", Url.parse(url), deadline, headers=headers, body=body)
    except HttpError as error:
        return Refusal(f"did not answer: {error}")
    return None if 200 <= reply.status < 300 else Refusal(f"answered {reply.status}", reply.retry_after or 0)
