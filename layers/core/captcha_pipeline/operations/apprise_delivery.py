"""Sends a notice through Apprise, which knows how mail, PagerDuty, Teams, Discord and others want it."""

import logging
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config.secret_urls import needs_apprise
from captcha_pipeline.http.session import USER_AGENT
from captcha_pipeline.operations.operation import Json

if TYPE_CHECKING:
    from apprise import Apprise

_LONGEST_SUMMARY = 1000  # PagerDuty takes 1,024 characters
_LONGEST_BODY = 1700  # Discord takes 2,000, with the title


def problem_with(notify_url: str) -> str | None:
    """Why nothing can be sent there, without sending. The text goes on from "notify_url"."""
    if not needs_apprise(notify_url):
        return None
    if not find_spec("apprise"):
        return "is an address for Apprise, which is not installed. Install captcha-pipeline[notify]"
    return (
        None if _client(notify_url) else "is no address that Apprise can read. See its documentation for your service"
    )


def send(url: str, notice: Json, deadline: Deadline) -> str | None:
    """What went wrong, if anything. The address has passed `problem_with`."""
    text = notice["text"].replace("@", "\uff20")  # Apprise makes a mention of any @name, even in a code span
    title, _, body = text.partition("\n")
    if url.lower().startswith("pagerduty:"):
        url, title, body = _with_one_alert(url, notice), "", text[:_LONGEST_SUMMARY]
    kind = {"opened": "failure", "closed": "success"}.get(notice.get("incident", ""), "info")
    title, body = (title, body[:_LONGEST_BODY]) if body else ("", title)
    if _client(url).notify(body, title, kind, body_format="text", timeout=max(deadline.left, 1)):
        return None
    return "was not accepted by the service, or the service did not answer"


def _with_one_alert(url: str, notice: Json) -> str:
    """The closing notice then resolves the alert that the opening one raised, where it would raise a second."""
    if "incident_id" not in notice:
        return url
    key = f"captcha-pipeline-{notice['incident_id']}-{notice['incident_since']}"
    return f"{url}{'&' if '?' in url else '?'}{urlencode({'action': 'map', 'dedup': key})}"


def _client(url: str) -> "Apprise":
    """Empty, and so false, if the address cannot be read."""
    from apprise import Apprise, AppriseAsset  # late: it is optional, and slow to import

    logging.getLogger("apprise").disabled = True  # its lines can quote the address
    asset = AppriseAsset(
        app_id=USER_AGENT, app_desc="captcha-pipeline", app_url="", image_url_mask="", async_mode=False
    )
    return Apprise(url, asset=asset)
