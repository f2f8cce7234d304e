"""The check that a site's server makes of a token, in the shape that reCAPTCHA, Turnstile and hCaptcha share."""

import json
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from captcha_pipeline_testing.simulators.plan import Task
from captcha_pipeline_testing.simulators.wire import Request, Response

_LIFE_SECONDS = {"recaptcha_v2": 120, "recaptcha_v3": 120, "turnstile": 300, "hcaptcha": 120}


def answer(request: Request, task: Task | None, score: float) -> Response:
    """`task` is the one that gave out the request's token, which a pass spends. Any secret will do."""
    if code := _refusal(request, task):
        reply: dict[str, Any] = {"success": False, "error-codes": [code]}
    else:
        assert task
        task.spent = True
        reply = _pass(task, score)
    request.outcome = code or "OK"
    return Response(200, json.dumps(reply), {"Content-Type": "application/json"})


def _refusal(request: Request, task: Task | None) -> str | None:
    if not request.value("secret"):
        return "missing-input-secret"
    if not request.value("response"):
        return "missing-input-response"
    if task is None or task.type not in _LIFE_SECONDS:
        return "invalid-input-response"
    is_hcaptcha = task.type == "hcaptcha"
    if task.spent:
        return "already-seen-response" if is_hcaptcha else "timeout-or-duplicate"
    if time.monotonic() - task.ends_at > _LIFE_SECONDS[task.type]:
        return "expired-input-response" if is_hcaptcha else "timeout-or-duplicate"
    if is_hcaptcha and request.value("sitekey") not in ("", task.parameters["sitekey"]):
        return "invalid-input-response"
    return None


def _pass(task: Task, score: float) -> dict[str, Any]:
    solved_at = datetime.now(UTC) - timedelta(seconds=time.monotonic() - task.ends_at)
    action = task.parameters.get("action", "")
    particular: dict[str, dict[str, Any]] = {
        "recaptcha_v3": {"score": score, "action": action},
        "turnstile": {"action": action, "cdata": task.parameters.get("data", ""), "error-codes": []},
    }
    return {
        "success": True,
        "challenge_ts": solved_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "hostname": urlsplit(task.parameters["pageurl"]).hostname,
        **particular.get(task.type, {}),
    }
