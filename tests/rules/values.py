"""Settings, moments and records for the tables."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import State
from captcha_pipeline.rules.record import Awaits, Moment, Record

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def settings_with(names="ab", target=(), **tables):
    """Retries take 30 s, a message is hidden for 180 s, and a job has 3 attempts."""
    keys = {"authorization": "ours", "success": {"text": "ok"}, **dict(target)}
    targets = {name: {"origins": [f"https://{name}.example.test"], "idempotent": name == "b", **keys} for name in names}
    return Settings.model_validate({"targets": targets, **tables})


SETTINGS = settings_with()  # b deduplicates, and a does not
AT = Moment(NOON, SETTINGS)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def job(target="a", **keys):
    return parse_job({"job_id": "j", "pageurl": f"https://{target}.example.test/", **keys})


def record(state="waiting", **columns):
    """A job in its first attempt, or before it."""
    state = State(state)
    usual = {"state": state, "target": "a", "awaits": Awaits.TURN if state is State.WAITING else None}
    if state is not State.WAITING:
        usual |= {"attempts": 1, "fence": 1, "slot_id": "s1", "due_at": None if state.ended else at(100)}
    return replace(Record("j", job().content_hash, CaptchaType.RECAPTCHA_V2, at(-60), at(-60)), **usual | columns)


def difference(before, after):
    return {name: value for name, value in vars(after).items() if value != vars(before)[name] and name != "changes"}
