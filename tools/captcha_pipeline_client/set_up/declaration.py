"""Puts a form's site in the settings, with its authorization. Nothing is contacted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline_client.set_up import names
from captcha_pipeline_client.settings_file import append_tables, set_keys, toml_key, toml_value

_NEW_FILE = """\
# Settings for captcha-pipeline. `captcha-pipeline init` adds a further form or a check.
# Secrets never go in this file. Export the API key as CAPTCHAAI_API_KEY, or on AWS use `captcha-pipeline set-key`.

[provider]
base_url = {base_url}
# Your plan's threads. `captcha-pipeline doctor` compares this with the plan.
threads = {threads}

# [timing]                          # seconds; these are the defaults
# solve_deadline = 120
# http_timeout = 15
# retry_delay = 30

# [aws]                             # for `cdk deploy`
# stack_name = "CaptchaPipeline"
# alarm_email = "oncall@example.test"

# Only the targets that are declared below are ever contacted.
"""
_TARGET = """\
[targets.{name}]
# The exact scheme, host and port. Redirects and the post must stay within them.
origins = {origins}
# A job's pageurl must start with one of these.
paths = [{path}]
# On what basis you may automate this form. It is copied to each filing's record.
authorization = {authorization}
# How many jobs may start in a minute.
max_per_minute = {max_per_minute}
"""


@dataclass(frozen=True)
class Suggestion:
    url: str
    name: str  # of the target that covers the page, else for a new one
    is_declared: bool
    user: str | None  # the account that the settings have for this site, if any


@dataclass(frozen=True)
class Declaration:
    """What is None keeps its default, or the value that a declared target has."""

    url: str
    authorization: str | None = None  # a new target needs one
    name: str | None = None
    max_per_minute: int | None = None
    threads: int | None = None
    form: str | None = None  # a selector
    success: str | None = None  # words that only an accepted post shows. Without them, the first filing teaches
    next_step: str | None = None  # words of a page that follows the first, and has not filed yet
    other_origins: tuple[str, ...] = ()  # that the authorization covers too, such as the sign-in's


def declarable_page(url: str) -> Url:
    try:
        page = Url.parse(url.strip())
    except ValueError as error:
        raise UserError(f"The form's address {error}.") from None
    if not page.is_secure_or_local:
        raise UserError("The form's address must use https; http is allowed only for loopback.")
    return page


def suggest(config: Path, url: str) -> Suggestion:
    page, settings = declarable_page(url), _settings_so_far(config)
    declared = settings.target_name(page)
    same_site = [
        target for name, target in settings.targets.items() if target.allows(page) and declared in (None, name)
    ]
    user = next((target.sign_in.user for target in same_site if target.sign_in), None)
    return Suggestion(str(page), declared or names.target_name(page, settings.targets), bool(declared), user)


def declare(config: Path, wanted: Declaration) -> str:
    """The target's name. A target that covers the page already is kept, unless another name is asked for."""
    page, settings = declarable_page(wanted.url), _settings_so_far(config)
    suggestion = suggest(config, wanted.url)
    name = (wanted.name or "").strip() or suggestion.name
    keys = _given(form=wanted.form, success=_text_rule(wanted.success), next_step=_text_rule(wanted.next_step))
    if suggestion.is_declared and name == suggestion.name:
        if (origins := _origins(known := settings.targets[name].origins, wanted)) != list(known):
            keys["origins"] = origins
        if keys := keys | _given(authorization=wanted.authorization, max_per_minute=wanted.max_per_minute):
            set_keys(config, ("targets", name), keys)
    elif name in settings.targets:
        raise UserError(f"{config} has a target {printable(name)} for another page. Choose another name.")
    else:
        new_file = _NEW_FILE.format(base_url=toml_value(settings.provider.base_url), threads=wanted.threads or 5)
        append_tables(config, _new_target(name, page, wanted, keys), if_new=new_file)
    if wanted.threads and wanted.threads != settings.provider.threads:
        set_keys(config, ("provider",), {"threads": wanted.threads})
    return name


def _new_target(name: str, page: Url, wanted: Declaration, keys: dict[str, Any]) -> str:
    if not (authorization := " ".join((wanted.authorization or "").split())):
        raise UserError("Say on what basis you may automate this form: who owns it, or who agreed and when.")
    table = _TARGET.format(
        name=toml_key(name),
        origins=toml_value(_origins([page.origin], wanted)),
        path=toml_value(page.path),
        authorization=toml_value(authorization),
        max_per_minute=60 if wanted.max_per_minute is None else wanted.max_per_minute,
    )
    return table + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())


def _origins(known: Sequence[str], wanted: Declaration) -> list[str]:
    return list(dict.fromkeys([*known, *(declarable_page(other).origin for other in wanted.other_origins)]))


def _settings_so_far(config: Path) -> Settings:
    return load_settings(config) if config.exists() else Settings()


def _text_rule(text: str | None) -> dict[str, str] | None:
    return {"text": text} if text else None


def _given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value not in (None, "")}
