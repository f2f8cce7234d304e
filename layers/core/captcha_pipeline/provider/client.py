"""CaptchaAI's in.php and res.php: single calls, and what their replies mean. Nothing here waits or repeats."""

import json
import re
from base64 import b64encode
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from urllib3 import encode_multipart_formdata

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.http import session
from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType, Challenge


class Kind(Enum):
    OK = auto()
    PENDING = auto()
    ACCOUNT = auto()
    BUSY = auto()
    BUSY_OR_ACCOUNT = auto()  # only threadsinfo can tell
    TRANSIENT = auto()
    TASK_OVER = auto()
    PERMANENT = auto()
    NOT_SENT = auto()
    UNREADABLE = auto()  # sent, with no usable reply: a submit may have bought a task


_KINDS = {
    "CAPCHA_NOT_READY": Kind.PENDING,
    "CAPTCHA_NOT_READY": Kind.PENDING,
    "ERROR_WRONG_USER_KEY": Kind.ACCOUNT,
    "ERROR_KEY_DOES_NOT_EXIST": Kind.ACCOUNT,
    "IP_BANNED": Kind.ACCOUNT,
    "ERROR_IP_BANNED": Kind.ACCOUNT,
    "ERROR_IP_NOT_ALLOWED": Kind.ACCOUNT,
    "ERROR_NO_SLOT_AVAILABLE": Kind.BUSY,
    "ERROR_TOO_MUCH_REQUESTS": Kind.BUSY,
    "MAX_USER_TURN": Kind.BUSY,
    "ERROR_ZERO_BALANCE": Kind.BUSY_OR_ACCOUNT,
    "ERROR_SERVER_ERROR": Kind.TRANSIENT,
    "ERROR_INTERNAL_SERVER_ERROR": Kind.TRANSIENT,
    "ERROR_CAPTCHA_UNSOLVABLE": Kind.TASK_OVER,
    "ERROR_WRONG_CAPTCHA_ID": Kind.TASK_OVER,
    "ERROR_WRONG_ID_FORMAT": Kind.TASK_OVER,
}
# The permanent refusals that the provider documents. Any other code does not show that a task has ended.
_KNOWN_REFUSAL = re.compile(
    r"ERROR_(PAGEURL|(WRONG_)?(GOOGLEKEY|SITEKEY)|BAD_TOKEN_OR_PAGEURL|BAD_PARAMETERS|UPLOAD"
    r"|(ZERO|TOO_BIG)_CAPTCHA_FILESIZE|WRONG_FILE_EXTENSION|IMAGE_TYPE_NOT_SUPPORTED)"
)
# A code is logged, so it must not be able to be a key or a token: capitals, with an underscore.
_CODE = re.compile(r"[A-Z]{2,20}(_[A-Z0-9]{1,20}){1,10}(?=$|[\s:|])")
_TASK_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


@dataclass(frozen=True)
class ProviderReply:
    kind: Kind
    code: str = ""  # the provider's own, or why there is none; safe to log
    value: str = field(default="", repr=False)  # with OK: the task id or the answer
    retry_after: float | None = None

    @property
    def ends_task(self) -> bool:
        """As the reply to a poll."""
        return self.kind in (Kind.OK, Kind.TASK_OVER) or bool(_KNOWN_REFUSAL.fullmatch(self.code))


class ThreadsInfo(NamedTuple):
    threads: int
    working: int


def classify(body: str, status: int = 200, retry_after: float | None = None) -> ProviderReply:
    """Reads a reply in either form, JSON or plain, whatever was asked for."""
    if status == 429:
        return ProviderReply(Kind.BUSY, "HTTP 429", retry_after=retry_after)
    text = body.strip()
    succeeded, payload = text.startswith("OK|"), text.removeprefix("OK|")
    data = _json_object(text)
    if type(data.get("request")) in (str, int) and data.get("status") in (0, 1, "0", "1"):
        succeeded, payload = int(data["status"]) == 1, str(data["request"])
    if succeeded and payload and payload.isprintable() and status == 200:
        return ProviderReply(Kind.OK, value=payload)
    if not succeeded and (code := _CODE.match(payload)) and (code[0] in _KINDS or status < 500):
        return ProviderReply(_KINDS.get(code[0], Kind.PERMANENT), code[0], retry_after=retry_after)
    return ProviderReply(Kind.UNREADABLE, f"an unreadable reply (HTTP {status})", retry_after=retry_after)


def _text(reply: session.Reply) -> str:
    return reply.body.decode("utf-8-sig", errors="replace")


def _json_object(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


class Provider:
    """A client for one account. Each call makes one request and raises nothing: a failure is a kind of reply."""

    def __init__(self, base_url: str, key: str, http_timeout: float = 15) -> None:
        self._base_url = base_url.rstrip("/")
        self._key = key
        self._http_timeout = http_timeout

    def submit(self, challenge: Challenge, deadline: Deadline | None = None) -> ProviderReply:
        """Buys a task. Repeating the call can buy a second one."""
        reply = self._classified(self._call("in.php", _parameters(challenge), deadline))
        if reply.kind is Kind.PENDING or (reply.kind is Kind.OK and not _TASK_ID.fullmatch(reply.value)):
            return ProviderReply(Kind.UNREADABLE, "a reply without a task id")
        return reply

    def poll(self, task_id: str, deadline: Deadline | None = None) -> ProviderReply:
        return self._classified(self._call("res.php", {"action": "get", "id": task_id}, deadline))

    def threads_info(self, deadline: Deadline | None = None) -> ThreadsInfo | ProviderReply:
        """The plan's size and use, or the reply that came instead."""
        reply = self._call("res.php", {"action": "threadsinfo"}, deadline)
        data = _json_object(_text(reply)) if isinstance(reply, session.Reply) else {}
        try:
            return ThreadsInfo(int(data["threads"]), int(data["working_threads"]))
        except (KeyError, TypeError, ValueError, OverflowError):
            instead = self._classified(reply)
        return ProviderReply(Kind.UNREADABLE, "a reply without thread counts") if instead.kind is Kind.OK else instead

    def _call(
        self, script: str, parameters: dict[str, str], deadline: Deadline | None
    ) -> session.Reply | session.HttpError:
        body, content_type = encode_multipart_formdata({"key": self._key, "json": "1", **parameters})
        limit = deadline.within(self._http_timeout) if deadline else Deadline.after(self._http_timeout)
        url = Url.parse(f"{self._base_url}/{script}")
        try:
            return session.Session().request("POST", url, limit, headers={"Content-Type": content_type}, body=body)
        except session.HttpError as error:
            return error

    @staticmethod
    def _classified(reply: session.Reply | session.HttpError) -> ProviderReply:
        if isinstance(reply, session.HttpError):
            return ProviderReply(Kind.UNREADABLE if reply.sent else Kind.NOT_SENT, str(reply))
        return classify(_text(reply), reply.status, reply.retry_after)


def _parameters(challenge: Challenge) -> dict[str, str]:
    traits = TRAITS[challenge.type]
    if traits.sitekey_parameter is None:
        return {"method": traits.method, "body": b64encode(challenge.image or b"").decode()}
    parameters = {
        "method": traits.method,
        traits.sitekey_parameter: challenge.sitekey,
        "pageurl": challenge.pageurl,
        "invisible": "1" if challenge.invisible and challenge.type is CaptchaType.RECAPTCHA_V2 else None,
    }
    if challenge.type is CaptchaType.RECAPTCHA_V3:
        parameters |= {"version": "v3", "action": challenge.action}
    elif challenge.type is CaptchaType.TURNSTILE:
        parameters["action"] = challenge.action
    return {name: value for name, value in parameters.items() if value}
