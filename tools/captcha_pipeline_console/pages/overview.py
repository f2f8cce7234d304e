"""The overview: what needs a person, and how the work is going."""

from datetime import UTC, datetime
from typing import NamedTuple

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.operations.activity import Activity
from captcha_pipeline.operations.pauses import Pause, Resume
from captcha_pipeline.operations.remedies import LiftKeyPause
from captcha_pipeline.operations.status import Status
from captcha_pipeline_console import charts
from captcha_pipeline_console.context import given, go_to, previous_page, tell, workplace

pages = Blueprint("overview", __name__)


class _Range(NamedTuple):
    caption: str
    step_minutes: int
    steps: int


_RANGES = {
    "hour": _Range("Hour", 2, 30),
    "day": _Range("Day", 60, 24),
    "week": _Range("Week", 6 * 60, 28),
    "month": _Range("Month", 24 * 60, 30),
}


@pages.get("/")
def index() -> ResponseReturnValue:
    place, chosen = workplace(), request.args.get("range", "day")
    _, step_minutes, steps = _RANGES[chosen := chosen if chosen in _RANGES else "day"]
    offset = datetime.now(UTC).astimezone().utcoffset()
    minutes = int(offset.total_seconds() // 60) if offset else 0
    status = place.perform(Status())
    activity = place.perform(Activity(step_minutes=step_minutes, steps=steps, utc_offset_minutes=minutes))
    counts = [period.model_dump(exclude={"start"}) for period in activity.periods]
    dead_letters, queue_problem = _count_dead_letters()
    return render_template(
        "overview.html",
        refresh_seconds=5 if place.place.stack else 2,
        status=status,
        activity=activity,
        chart=charts.stacked_bars([period.start for period in activity.periods], counts),
        ranges=_RANGES,
        chosen_range=chosen,
        dead_letters=dead_letters,
        queue_problem=queue_problem,
    )


@pages.post("/pause")
def pause() -> ResponseReturnValue:
    target = given("target")
    workplace().perform(Pause(target=target))
    tell(f"{target or 'The pipeline'} is paused. Its jobs wait until you resume it, and lose no attempt.")
    return go_to(previous_page())


@pages.post("/resume")
def resume() -> ResponseReturnValue:
    target = given("target")
    resumed = workplace().perform(Resume(target=target))
    still = " The pipeline as a whole is still paused." if resumed.paused else ""
    tell(f"{target or 'The pipeline'} is resumed.{still}")
    return go_to(previous_page())


@pages.post("/resume-after-key")
def resume_after_key() -> ResponseReturnValue:
    """`Resume` would lift every other hold and pause too."""
    workplace().perform(LiftKeyPause())
    tell("The key is tried again. Any other hold or pause stays.")
    return go_to(previous_page())


@pages.post("/key")
def use_key() -> ResponseReturnValue:
    workplace().use_key(request.form.get("key", ""))
    return go_to(previous_page())


@pages.post("/password")
def use_password() -> ResponseReturnValue:
    workplace().use_password(request.form.get("target", ""), request.form.get("password", ""))
    return go_to(previous_page())


def _count_dead_letters() -> tuple[int, str | None]:
    """A queue that does not answer must not take the whole overview with it."""
    letters = workplace().dead_letters
    try:
        return (letters.count() if letters else 0), None
    except UserError as error:
        return 0, str(error)
