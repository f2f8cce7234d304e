"""`init`: a commented pipeline.toml for a first target."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.job import Job
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.survey import survey
from captcha_pipeline.sites.visit import Visit
from captcha_pipeline_cli.output.printing import note, say
from captcha_pipeline_cli.views.form_report import command_line, print_form, print_warnings, toml_text

_TEMPLATE = """\
# Settings for captcha-pipeline. Commented lines show defaults or examples.
# The API key never goes in this file: export CAPTCHAAI_API_KEY, or on AWS use `captcha-pipeline set-key`.

[provider]
base_url = {base_url}
# Your plan's threads. `captcha-pipeline doctor` compares this with the plan.
threads = {threads}
# max_attempts = 3

# Only the targets declared here are ever contacted. Add a table like this for each further one.
[targets.{name}]
# Exact scheme, host and port. Redirects and the post must stay within them.
origins = [{origin}]
# A job's pageurl must start with one of these.
paths = [{path}]
# On what basis you may automate this form. It is copied to each result.
authorization = {authorization}
# expires = 2030-06-30              # the authorization's last day, UTC
# How many jobs may start in a minute.
max_per_minute = {max_per_minute}
{page_keys}
# Fail a job before its solve if a field is misspelt, required and empty, or not what its control takes.
strict = true
# How an accepted post is known. Or redirect = "/thanks", or selector = ".confirmation".
success = {{ text = {success} }}
# How a refusal of a job's data is known. Such a job fails at once, and can be corrected.
{invalid}
# How a refusal that is worth another token is known. A reply that meets no rule ends unknown, and a person must look.
# failure = {{ text = "Please complete the CAPTCHA" }}
# receipt = "#reference"            # a CSS selector; its text is stored with the result
# idempotent = false                # true if the endpoint deduplicates on Idempotency-Key

# For a form behind a sign-in: the one account that the site issued to you.
# [targets.{name}.sign_in]
# pageurl = {sign_in_url}
# user = "your-account"
# password_env = "PORTAL_PASSWORD"  # the environment variable that holds the password
# signed_in = {{ text = "Sign out" }} # what the form's page shows only when you are signed in

# [timing]                          # seconds
# solve_deadline = 120
# http_timeout = 15
# retry_delay = 30

# [aws]                             # for `cdk deploy`
# stack_name = "CaptchaPipeline"
# alarm_email = "oncall@example.test"
"""
_UNREAD = '# type = "recaptcha_v2"             # `captcha-pipeline check URL` proposes this, form and token_field'
# The two ways that are standard. A widget is marked invalid for its token, which says nothing of the data.
_INVALID = """invalid = [{ status = [400, 422] }, { selector = '[aria-invalid="true"]:not([data-sitekey])' }]"""
_INVALID_BESIDE_A_PICTURE = '# invalid = { selector = "#email-error" }   # it must not match a misread picture'


@dataclass(frozen=True)
class Answers:
    url: str
    authorization: str
    success: str
    max_per_minute: int
    threads: int
    form: str | None


def declarable_page(text: str) -> Url:
    """Raises ValueError."""
    url = Url.parse(text.strip())
    if not url.is_secure_or_local:
        raise ValueError("must use https; http is allowed only for loopback")
    return url


def init(path: Path, answers: Answers, *, offline: bool) -> None:
    """The target is on file, with its authorization, before its page is asked for."""
    settings = _write(path, answers, {"form": answers.form} if answers.form else {}, "x")
    description = None if offline else _read_page(settings, answers.url)
    flags = [] if path == Path("pipeline.toml") else ["--config", str(path)]
    if description:
        _write(path, answers, description["proposal"], "w")
        print_form(description)
        print_warnings(description)
        flags = ["--template", "jobs.xlsx", *flags]
    say(f"Wrote {path}. Next: {command_line('check', answers.url, *flags)}")


def _read_page(settings: Settings, url: str) -> Json | None:
    [(name, target)], http_timeout = settings.targets.items(), settings.timing.http_timeout
    job, deadline = settings.with_defaults(Job(job_id="init", pageurl=url)), Deadline.after(2 * http_timeout)
    try:
        Robots(http_timeout).require_welcome(target, Url.parse(url), deadline)
        page = Visit(job, target, http_timeout).page(deadline)
        return {"target": name, **survey(page, job, target).description}
    except Failure as failure:
        note(f"The form was not read, so its type is not set: {failure.detail}")
        return None


def _write(path: Path, answers: Answers, proposal: dict[str, str], mode: str) -> Settings:
    page = declarable_page(answers.url)
    texts = {
        "base_url": Settings().provider.base_url,
        "origin": page.origin,
        "path": page.path,
        "sign_in_url": f"{page.origin}/login",
        "authorization": answers.authorization,
        "success": answers.success,
    }
    first_line = "# Read from the page. They hold for each job that does not give its own."
    lines = [first_line if "type" in proposal else _UNREAD]
    content = _TEMPLATE.format(
        **{key: toml_text(text) for key, text in texts.items()},
        name="-".join("".join(char if char.isalnum() else " " for char in page.host[:100]).split()),
        threads=answers.threads,
        max_per_minute=answers.max_per_minute,
        page_keys="\n".join(lines + [f"{key} = {toml_text(value)}" for key, value in proposal.items()]),
        invalid=_INVALID_BESIDE_A_PICTURE if proposal.get("type") == CaptchaType.IMAGE else _INVALID,
    )
    try:
        settings = Settings.model_validate(tomllib.loads(content))
        with path.open(mode, encoding="utf-8") as file:
            file.write(content)
    except ValidationError as error:
        raise UserError("\n".join([*map(str, problems_in(error)), f"{path} was not written."])) from None
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    return settings
