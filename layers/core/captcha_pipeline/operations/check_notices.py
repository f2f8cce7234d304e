"""Posts each change of a check to notify_url. That address is a credential, so no log line or error holds it."""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.session import HttpError, Session
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.store import check_notices

_MAX_DOUBLINGS = 3
_LONGEST_RETRY_AFTER = 3600
# In a code span, a chat shows text as it is. These could end the span, or, on Slack, make a link or a mention.
_INERT = str.maketrans("`<>", "'\u2039\u203a")


class Refusal(NamedTuple):
    error: str  # goes on from "notify_url"
    retry_after: float = 0


def send_notices(pipeline: Context, deadline: Deadline) -> None:
    """Stops at the first that fails. A sweeper that dies before it has noted a success leaves it to be sent again."""
    store, timing, url = pipeline.store, pipeline.settings.timing, pipeline.settings.notify_url
    sending = deadline.within(timing.http_timeout)
    # A post that the deadline cuts short may arrive all the same, and would be repeated: so none starts late.
    last_start = sending.less(sending.left / 2)
    while url and last_start.left and (notice := store.run(deadline, check_notices.take, 2 * timing.http_timeout)):
        change = notice["change"] | {"notice_id": notice["id"]}
        refusal = post(url, {"text": headline(change), **change}, sending)
        if refusal is None:
            store.run(deadline, check_notices.remove, notice["id"])
            continue
        log.warning("notice not delivered", extra={"check": change["name"], "detail": f"notify_url {refusal.error}"})
        backoff = timing.retry_delay * 2 ** min(notice["attempts"] - 1, _MAX_DOUBLINGS)
        delay = max(backoff, min(refusal.retry_after, _LONGEST_RETRY_AFTER))
        store.run(deadline, check_notices.postpone, notice["id"], refusal.error, delay)
        return


def post(url: str, payload: Json, deadline: Deadline) -> Refusal | None:
    headers, body = {"Content-Type": "application/json"}, json.dumps(payload).encode()
    try:
        reply = Session().request("POST", Url.parse(url), deadline, headers=headers, body=body)
    except HttpError as error:
        return Refusal(f"did not answer: {error}")
    return None if 200 <= reply.status < 300 else Refusal(f"answered {reply.status}", reply.retry_after or 0)


def headline(change: Json) -> str:
    """What Slack and Mattermost display."""
    name, status = change["name"], change["status"]
    since = f"{datetime.fromisoformat(change['since']).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    if status == "up":
        return f"Check `{name}` is up again, since {since}. It was {change['previous']}."
    lines = [f"Check `{name}` is {status}, since {since}."]
    if status == "stale":
        lines[0] += " No recent run could tell whether the form works."
    if change["detail"] or change["reason"]:
        where = f"Failed at the {change['step']}" if status == "down" else "Cause"
        lines.append(f"{where}: {_quoted(': '.join(filter(None, (change['reason'], change['detail']))))}")
    if change["site_message"]:
        lines.append(f"The site says: {_quoted(change['site_message'])}")
    return "\n".join([*lines, f"Its runs: `captcha-pipeline checks {name}`"])


def _quoted(text: str) -> str:
    return f"`{' '.join(text.translate(_INERT).split())}`"
