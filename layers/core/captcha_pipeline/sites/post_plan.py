"""From a loaded page and a job to the post that will be made, and what must be solved for it."""

from dataclasses import dataclass, replace
from typing import Any

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.config.targets import Csrf
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.form_draft import Draft, draft_post
from captcha_pipeline.sites.forms import challenges, descriptions, findings, steps
from captcha_pipeline.sites.forms.entries import texts_of
from captcha_pipeline.sites.forms.field_values import choices, is_choice
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission
from captcha_pipeline.sites.forms.token_fields import TokenFields, token_fields
from captcha_pipeline.sites.forms.uploads import Contents, bad_file
from captcha_pipeline.sites.site_session import require_declared


@dataclass(frozen=True, repr=False)
class Plan:
    submission: Submission
    token_fields: TokenFields
    challenge: Challenge | Url | None  # a URL is of an image that is still to be fetched
    headers: dict[str, str]
    own_values: list[str]  # the job's, in each spelling in which a site may repeat them
    progress: steps.Progress

    @property
    def action(self) -> Url:
        return self.submission.action

    @property
    def unplaced(self) -> tuple[str, ...]:
        """The job's keys that neither this step nor an earlier one has sent."""
        fields, files = self.progress.unplaced_fields, self.progress.unplaced_files
        return (*(f"fields.{key}" for key in fields), *(f"files.{key}" for key in files))

    def encode(self, token: str | None) -> tuple[dict[str, str], bytes]:
        """The post's own headers, and its body."""
        content_type, body = self.submission.encode(dict.fromkeys(self.token_fields.names, token) if token else {})
        return {**self.headers, "Content-Type": content_type}, body


def plan_post(
    page: Page, job: Job, target: Target, *, previous: Plan | None = None, contents: Contents | None = None
) -> Plan:
    """`previous` is the step that led to this page. Raises Permanent, so that what is wrong costs no solve."""
    draft = draft_post(page, job, target, previous.progress if previous else None, contents)
    plan = _plan(page, job, target, draft, previous)
    if target.strict:
        if found := _inspect(page, draft, plan):
            raise Permanent(Reason.BAD_FIELD, str(found))
        if previous and not draft.submission.form.fields:
            _require_all_placed(plan)
    return plan


def review(page: Page, job: Job, target: Target) -> dict[str, Any]:
    """What `strict` would refuse, and what would be sent. Raises what stops a job with or without `strict`."""
    draft = draft_post(page, job, target)
    plan = _plan(page, job, target, draft, None)
    found = _inspect(page, draft, plan)
    return {
        "unknown_fields": list(found.unknown),
        "nearest": {key: near for key, near in found.unknown.items() if near},
        "missing_required": list(found.missing),
        "bad_values": found.bad_values,
        "sent": descriptions.describe_entries(page, draft.names, plan.submission, plan.token_fields.names),
    }


def _plan(page: Page, job: Job, target: Target, draft: Draft, previous: Plan | None) -> Plan:
    before, submission = previous.progress if previous else None, draft.submission
    challenge, token = None, TokenFields()
    if job.type is not CaptchaType.NONE and (not target.next_step or steps.needs_token(page, draft.form, job, before)):
        challenge, token = _challenge(page, job, target, draft)
    submission.entries(dict.fromkeys(token.names, "token"))  # raises for a field that does not suit its control
    progress = steps.Progress(
        submission.action,
        submission.form.attributes.get("id"),
        draft.unplaced_fields,
        draft.unplaced_files,
        is_solved=bool(challenge or (before and before.is_solved)),
    )
    own_values = dict.fromkeys([*(previous.own_values if previous else ()), *_own_values(page, job, draft)])
    headers = _csrf_header(page, target.csrf) if target.csrf else {}
    return Plan(submission, token, challenge, headers, list(filter(None, own_values)), progress)


def _challenge(page: Page, job: Job, target: Target, draft: Draft) -> tuple[Challenge | Url, TokenFields]:
    if job.type is not CaptchaType.IMAGE:
        challenge, widget = challenges.token_challenge(page, draft.form, job)
        challenge = replace(challenge, pageurl=page.url.public)  # the rest of an address may hold the session
        return challenge, token_fields(draft.submission.form, job, widget, draft.filling.fields)
    if not (job.image_selector and job.token_field):
        fix = "Give image_selector (the picture) and token_field (where the answer goes), in the job or its target."
        raise Permanent(Reason.BAD_IMAGE, f"the job's type is image. {fix}")
    source, token = challenges.image_source(page, draft.form, job, job.image_selector), TokenFields((job.token_field,))
    if isinstance(source, Url):
        require_declared(target, "the image", source)
        return source, token
    return Challenge(job.type, page.url.public, image=source), token


def _inspect(page: Page, draft: Draft, plan: Plan) -> findings.Findings:
    return findings.inspect(page, draft.names, draft.filling, plan.submission, plan.token_fields, draft.unknown_keys)


def _require_all_placed(plan: Plan) -> None:
    """A later step that asks for nothing is the one that confirms."""
    problem = "has had no control in any step, and this one only confirms. Fix the key or, if more steps follow, "
    problem += "turn strict off."
    if files := plan.progress.unplaced_files:
        raise bad_file(files[0], problem)
    if fields := plan.progress.unplaced_fields:
        raise Permanent(Reason.BAD_FIELD, f"fields.{printable(fields[0])} {problem}")


def _own_values(page: Page, job: Job, draft: Draft) -> list[str]:
    values = [text for value in job.fields.values() for text in texts_of(value)]
    values += (file.name for files in job.files.values() for file in files)
    for name, value in draft.filling.fields.items():
        values += (sent := texts_of(value))
        if is_choice(group := draft.names.groups[name]):
            values += (option.label for option in choices(page, group) if option.value in sent)
    return values


def _csrf_header(page: Page, csrf: Csrf) -> dict[str, str]:
    found = page.select_attributes(csrf.selector)
    value = (found[0].get("content") or found[0].get("value", "")).strip() if found else ""
    if not (value and value.isascii() and value.isprintable()):
        problem = "an element whose content or value cannot go in a header" if found else "nothing"
        raise Permanent(Reason.BAD_FORM, f"csrf.selector matches {problem} on {page.where}. Fix the selector.")
    return {csrf.header: value}
