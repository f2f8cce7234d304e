"""notify_url and heartbeat_url. Each is a credential, so no error repeats it."""

import re
from typing import Annotated

from pydantic import AfterValidator

from captcha_pipeline.base.urls import Url

URL_KEYS = ("notify_url", "heartbeat_url")
IN_A_SECRET = "secret"  # in place of an address: a stack's secret holds it

_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][a-z0-9]{1,31}://", re.IGNORECASE)
# Discord and Teams' Workflows give out https addresses, but show nothing for a plain JSON post.
_CHAT_WEBHOOK = re.compile(
    r"https://(discord(app)?\.com/api/webhooks/\d+/[\w-]+/?(\?|$)"
    r"|[\w.-]+\.(logic\.azure\.\w+|powerplatform\.[\w.]+)(:\d+)?/[^?]*/triggers/manual/paths/invoke)",
    re.IGNORECASE,
)


def needs_apprise(notify_url: str) -> bool:
    return bool(_OTHER_SCHEME.match(notify_url) or _CHAT_WEBHOOK.match(notify_url))


def parse_web_url(text: str) -> str:
    if text.strip() == IN_A_SECRET:
        return IN_A_SECRET
    url = Url.parse(text.strip())
    if not url.is_secure_or_local:
        raise ValueError("should use https; http is allowed only for loopback")
    return str(url)


def parse_notify_url(text: str) -> str:
    """Apprise is slow to import, so its addresses are checked only by the commands that will send to them."""
    return text.strip() if needs_apprise(text.strip()) else parse_web_url(text)


def parse_url_of_a_stack(key: str, text: str) -> str:
    """Raises ValueError, whose text goes on from the key's name."""
    if text.strip() == IN_A_SECRET:
        raise ValueError("should be the address itself")
    if key == "notify_url" and needs_apprise(text.strip()):
        raise ValueError(
            "needs Apprise, which the functions do not have. Give a webhook that takes JSON, "
            "or remove the key and subscribe your service to the alarms' topic"
        )
    return parse_web_url(text)


NotifyUrl = Annotated[str, AfterValidator(parse_notify_url)]
HeartbeatUrl = Annotated[str, AfterValidator(parse_web_url)]
