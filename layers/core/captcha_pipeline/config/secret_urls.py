"""notify_url and heartbeat_url. Each is a credential, so no error repeats it."""

import re
from typing import Annotated

from pydantic import AfterValidator

from captcha_pipeline.base.urls import Url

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
    url = Url.parse(text.strip())
    if not url.is_secure_or_local:
        raise ValueError("should use https; http is allowed only for loopback")
    return str(url)


def parse_notify_url(text: str) -> str:
    """Apprise is slow to import, so its addresses are checked only by the commands that will send to them."""
    return text.strip() if needs_apprise(text.strip()) else parse_web_url(text)


NotifyUrl = Annotated[str, AfterValidator(parse_notify_url)]
HeartbeatUrl = Annotated[str, AfterValidator(parse_web_url)]
