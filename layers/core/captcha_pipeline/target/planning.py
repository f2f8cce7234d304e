"""From a loaded page and a job to the post that will be made, and what must be solved for it."""

from dataclasses import dataclass
from typing import Any

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.captcha_types import TRAITS, Challenge
from captcha_pipeline.model.job import Job
from captcha_pipeline.target.fetching import (
    require_declared,
)
from captcha_pipeline.target.forms import challenges, describing
from captcha_pipeline.target.forms.choosing import choose_form
from captcha_pipeline.target.forms.controls import Form
from captcha_pipeline.target.forms.page import Page
from captcha_pipeline.target.forms.submission import Submission, prepare


@dataclass(frozen=True, repr=False)
class Plan:
    submission: Submission
    token_field: str
    challenge: Challenge | Url  # an image that is still to be fetched


def plan_post(page: Page, job: Job, target: Target) -> Plan:
    form, submission = _submission(page, job, target)
    challenge: Challenge | Url
    if job.image_selector and job.token_field:
        source, token_field = challenges.image_source(page, form, job, job.image_selector), job.token_field
        if isinstance(source, Url):
            require_declared(target, "the image", source)
        challenge = source if isinstance(source, Url) else Challenge(job.type, str(page.url), image=source)
    else:
        challenge, token_field = challenges.token_challenge(page, form, job)
    submission.entries({token_field: "token"})  # a field that does not suit its control must cost no solve
    return Plan(submission, token_field, challenge)


def _submission(page: Page, job: Job, target: Target) -> tuple[Form | None, Submission]:
    form = choose_form(page, job)
    submission = prepare(page, form, job)
    require_declared(target, "submit_url" if job.submit_url else "the form's action", submission.action)
    return form, submission


def describe(page: Page, job: Job, target: Target) -> dict[str, Any]:
    """The form and the widget as JSON-ready data, whatever the job's type. Names are as the page spells them."""
    form, submission = _submission(page, job, target)
    widget = challenges.likeliest_widget(page, form, job)
    token_field = job.token_field or (widget and widget.token_field) or TRAITS[job.type].token_field
    return {
        "page": page.url.without_query,
        "form": describing.describe_form(submission),
        "controls": describing.describe_controls(submission),
        "widget": describing.describe_widget(widget) if widget else None,
        **describing.review_fields(submission, token_field),
    }


def review(page: Page, job: Job, target: Target) -> dict[str, list[str]]:
    """`unknown_fields` and `missing_required`. Raises what `plan_post` would."""
    plan = plan_post(page, job, target)
    return describing.review_fields(plan.submission, plan.token_field)


def suggested_challenge(page: Page, job: Job) -> Challenge:
    """The challenge of the widget that `describe` found, in place of the job's type."""
    form = choose_form(page, job)
    widget = challenges.likeliest_widget(page, form, job)
    job = job.model_copy(update={"type": widget.types[0]}) if widget and widget.types else job
    return challenges.token_challenge(page, form, job)[0]
