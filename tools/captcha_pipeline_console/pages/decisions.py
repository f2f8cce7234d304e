"""Retrying, cancelling and resolving jobs: one, a selection, or all that match."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import TypeAdapter

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline_client import selections
from captcha_pipeline_client.selections import Decision, Selection
from captcha_pipeline_client.this_user import this_user
from captcha_pipeline_console.confirmations import Confirmation
from captcha_pipeline_console.context import ask, given, previous_page, tell, workplace
from captcha_pipeline_console.job_filters import job_filter

pages = Blueprint("decisions", __name__)
_REFUSALS_SHOWN = 5


class _Words(NamedTuple):
    verb: str  # the question and the button, with {} for the jobs
    consequence: str
    done: str
    is_risky: bool = False


_WORDS: dict[Decision, _Words] = {
    "retry_failed": _Words(
        "Retry {}", "A failed job was not filed. Each gets fresh attempts, unchanged.", "{} will be tried again."
    ),
    "cancel": _Words(
        "Cancel {}", "A cancelled job is never filed, and its id cannot be used again.", "Cancelled {}.", True
    ),
    "posted": _Words(
        "Mark {} as filed",
        "Say so only if you have seen each at the site. They count as succeeded, and are not posted again.",
        "Marked {} as filed.",
    ),
    "not_posted": _Words(
        "Mark {} as not filed",
        "Say so only if you have looked for each at the site. They count as failed, so that they can be corrected "
        "and filed. One that the site does have would then be filed twice.",
        "Marked {} as not filed.",
        True,
    ),
    "retry": _Words(
        "Post {} again",
        "Say so only if you have looked for each at the site. They are posted again as they are. One that the site "
        "does have will be filed twice.",
        "{} will be posted again.",
        True,
    ),
}


@pages.post("/decide")
def decide() -> ResponseReturnValue:
    if not given("decision"):
        raise UserError("Choose what to do with the jobs.")
    decision: Decision = TypeAdapter(Decision).validate_python(given("decision"))
    selection, left_out = _selection(decision)
    words, jobs = _WORDS[decision], counted(len(selection), "job")

    def change(answers: Mapping[str, str]) -> None:
        note, receipt = (answers.get(name, "").strip() or None for name in ("note", "receipt"))
        decided = selections.decide(workplace(), selection, decision, by=this_user(), note=note, receipt=receipt)
        if decided.done:
            tell(words.done.format(counted(decided.done, "job")))
        if refused := decided.refused:
            lines = [one.detail for one in refused[:_REFUSALS_SHOWN]]
            tell("\n".join([f"Nothing was done to {counted(len(refused), 'job')}:", *lines]), "doubt")

    asks_for = ["note"] if decision in ("posted", "not_posted", "retry") else []
    return ask(
        Confirmation(
            question=f"{words.verb.format(jobs)}?",
            consequence=words.consequence + left_out,
            button=words.verb.format(jobs),
            subjects=list(selection),
            back=previous_page(),
            change=change,
            is_risky=words.is_risky,
            asks_for=asks_for + ["receipt"] * (decision == "posted" and len(selection) == 1),
        )
    )


def _selection(decision: Decision) -> tuple[Selection, str]:
    """The jobs, and a sentence about the ticked ones that the decision does not apply to."""
    states = " or ".join(selections.APPLIES_TO[decision])
    if request.form.get("scope") == "all":
        if selection := selections.select(workplace(), job_filter(), decision):
            return selection, f" This takes only the {states} jobs among those that match."
        raise UserError(f"That applies to {states} jobs, and none matches.")
    ticked = dict(_seen(value) for value in request.form.getlist("job"))
    if not ticked:
        raise UserError("Tick the jobs first.")
    if request.form.get("scope") == "correction":
        return ticked, ""
    if not (selection := selections.among(workplace(), ticked, decision)):
        raise UserError(f"That applies to {states} jobs, and none of these is.")
    others = len(ticked) - len(selection)
    return selection, f" Left out, since not {states}: {counted(others, 'job')}." if others else ""


def _seen(value: str) -> tuple[str, datetime]:
    """A checkbox holds the time of the job's last change, then its id. So a decision is about what was shown."""
    changed_at, _, job_id = value.partition(" ")
    return job_id, TypeAdapter(datetime).validate_python(changed_at)
