"""Reads a declared form's page, signing in once if it must, and adds what it learns to the form's target."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure, Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.operations.form_check import FormCheck
from captcha_pipeline.operations.form_description import FormDescription
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.answer import leads_to
from captcha_pipeline.sites.judging.suggested_rules import MARKED_INVALID
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, Fetcher, require_success
from captcha_pipeline.sites.survey import survey
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.set_up import names
from captcha_pipeline_client.set_up.declaration import declarable_page
from captcha_pipeline_client.set_up.first_sign_in import sign_in_once
from captcha_pipeline_client.set_up.sign_in_signs import has_sign_in_form, sign_in_link
from captcha_pipeline_client.settings_file import set_keys


@dataclass(frozen=True)
class Account:
    user: str
    password: str = field(repr=False)
    pageurl: str  # of the sign-in
    password_env: str | None = None  # the variable from which workers will take the password


@dataclass(frozen=True)
class FormReading:
    """It has a `form`, or a `sign_in_url` if an account is needed, or else a `problem`."""

    target: str
    form: FormDescription | None = None
    sign_in_url: str | None = None
    optional_sign_in_url: str | None = None  # the form is open to all, but its page offers a sign-in too
    password_env: str | None = None
    problem: str | None = None
    other_origin: str | None = None  # to which the page leads. It was not contacted, since it is not declared


def declared_target(settings: Settings, url: str) -> tuple[Url, str]:
    page = declarable_page(url)
    try:
        return page, settings.authorize(str(page), None, CaptchaType.NONE, datetime.now(UTC))
    except Permanent as refusal:
        raise UserError(refusal.detail) from None


def read_form(config: Path, url: str, *, may_need_sign_in: bool = True) -> FormReading:
    """Loads the page as a visitor who is not signed in."""
    settings = load_settings(config)
    address, name = declared_target(settings, url)
    target = settings.targets[name]
    if target.sign_in:
        variable = target.sign_in.password_env or _password_variable(settings, name)
        return FormReading(name, sign_in_url=target.sign_in.pageurl, password_env=variable)
    deadline = Deadline.after(2 * settings.timing.http_timeout)
    trail: list[Url] = []
    try:
        Robots(settings.timing.http_timeout).check_robots_txt(target, address, deadline)
        reply = Fetcher(target).follow("the page", address, deadline, {"Accept": ACCEPT_PAGES}, trail)
        page = Page.of(reply)
    except Failure as failure:
        outside = next((url.origin for url in trail if not target.allows(url)), None)
        return FormReading(name, problem=failure.detail, other_origin=outside)
    form, problem = None, None
    try:
        require_success(f"the page {page.where}", reply)
        form = _describe(settings, name, address, page)
    except Failure as failure:
        problem = failure.detail
    offered = page.url if has_sign_in_form(page) else sign_in_link(page)
    sign_in_url = _lasting(offered, address) if offered and may_need_sign_in and reply.status < 500 else None
    reading = FormReading(name, password_env=_password_variable(settings, name))
    if sign_in_url and not (form and _is_the_form_that_was_meant(form, page, address)):
        return replace(reading, sign_in_url=sign_in_url)
    if form:
        _add_page_keys(config, settings, address, form)
    return replace(reading, form=form, problem=problem, optional_sign_in_url=sign_in_url)


def read_with_account(backend: Backend, config: Path, url: str) -> FormReading:
    """For a target that has its sign-in. Like a job, it waits for the account, and a refusal holds the target."""
    settings = load_settings(config)
    address, name = declared_target(settings, url)
    checked = backend.perform(FormCheck(url=str(address)))
    if not checked.form:
        return FormReading(name, problem=checked.problem.detail if checked.problem else None)
    _add_page_keys(config, settings, address, checked)
    return FormReading(name, form=checked)


def sign_in(config: Path, url: str, account: Account) -> FormReading:
    """Tries the password once, and never again by itself. Only an account that worked is written, less its password."""
    settings = load_settings(config)
    address, name = declared_target(settings, url)
    target = settings.targets[name]
    variable = account.password_env or (target.sign_in and target.sign_in.password_env)
    keys: dict[str, Any] = {
        "pageurl": account.pageurl.strip(),
        "user": account.user.strip(),
        "password_env": variable or _password_variable(settings, name),
    }
    try:
        page, rule = sign_in_once(target, keys, account.password, address, settings.timing.http_timeout)
    except Failure as failure:
        raise UserError(f"Not signed in: {failure.detail.removeprefix(SIGN_IN_HOLD)}") from None
    set_keys(config, ("targets", name, "sign_in"), keys | ({"signed_in": rule} if rule else {}))
    settings, reading = load_settings(config), FormReading(name, password_env=keys["password_env"])
    try:
        form = _describe(settings, name, address, page)
    except Failure as failure:
        return replace(reading, problem=failure.detail)
    _add_page_keys(config, settings, address, form)
    return replace(reading, form=form)


def _describe(settings: Settings, name: str, address: Url, page: Page) -> FormDescription:
    job = settings.with_defaults(Job(job_id="init", pageurl=str(address)))
    description = survey(page, job, settings.targets[name]).description
    if not _is_for_this_page_alone(settings, name, address):
        description["warnings"].append(
            f"{printable(name)} covers other pages too, so nothing that was read here was added to it. "
            "To give this form a target of its own, set it up under another name."
        )
    return FormDescription(target=name, **description)


def _is_the_form_that_was_meant(form: FormDescription, page: Page, address: Url) -> bool:
    """A sign-in form can be, but only at the very address and with a CAPTCHA, which no account could get past."""
    if not form.fields or (has_sign_in_form(page) and not leads_to(page.url, address)):
        return False
    is_a_sign_in = len(form.fields) <= 4 and sum(one.kind == "password" for one in form.fields) == 1
    return not is_a_sign_in or (form.proposal or {}).get("type") != CaptchaType.NONE


def _lasting(sign_in_page: Url, form_page: Url) -> str:
    """Without the parameters that say where to go afterwards."""
    if leads_to(sign_in_page, form_page):
        return str(form_page)
    kept = [pair for pair in sign_in_page.query.split("&") if "/" not in pair and "%2f" not in pair.lower()]
    return f"{sign_in_page.public}?{'&'.join(kept)}".removesuffix("?")


def _add_page_keys(config: Path, settings: Settings, address: Url, form: FormDescription) -> None:
    """What the target says already stays."""
    target, keys = settings.targets[form.target], dict[str, Any](form.proposal or {})
    # A misread picture is marked invalid too. Without a success rule, a confirmation with such a mark would be misread.
    if keys.get("type") != CaptchaType.IMAGE and target.type is None and target.success:
        keys["invalid"] = MARKED_INVALID
    keys = {key: value for key, value in keys.items() if not getattr(target, key)}
    if keys and _is_for_this_page_alone(settings, form.target, address):
        set_keys(config, ("targets", form.target), keys)


def _is_for_this_page_alone(settings: Settings, name: str, address: Url) -> bool:
    return settings.targets[name].paths == (address.path,)


def _password_variable(settings: Settings, name: str) -> str:
    """Never another target's, whose password would then be sent to this site."""
    taken = {target.sign_in.password_env or "" for target in settings.targets.values() if target.sign_in}
    return names.password_variable(name, taken)
