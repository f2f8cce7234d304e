"""`init`: a commented pipeline.toml for a first target."""

import json
import tomllib
from pathlib import Path

from pydantic import ValidationError

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.config import Settings
from captcha_pipeline_cli.errors import UserError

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
# How an accepted post is known. Or redirect = "/thanks", or status = [200, 302].
success = {{ text = {success} }}
# Without a failure rule, a form that is refused with a 200 ends unknown, and a person must look.
# failure = {{ text = "errorlist" }}
# receipt = "#reference"            # a CSS selector; its text is stored with the result
# idempotent = false                # true if the endpoint deduplicates on Idempotency-Key

# [timing]                          # seconds
# solve_deadline = 120
# http_timeout = 15
# retry_delay = 30

# [aws]                             # for `cdk deploy`
# stack_name = "CaptchaPipeline"
# alarm_email = "oncall@example.test"
"""


def declarable_page(text: str) -> Url:
    """Raises ValueError."""
    url = Url.parse(text.strip())
    if not url.is_secure_or_local:
        raise ValueError("must use https; http is allowed only for loopback")
    return url


def write_settings(path: Path, page: Url, authorization: str, success: str, max_per_minute: int, threads: int) -> None:
    texts = {
        "base_url": Settings().provider.base_url,
        "name": "-".join("".join(char if char.isalnum() else " " for char in page.host[:100]).split()),
        "origin": page.origin,
        "path": page.path,
        "authorization": authorization,
        "success": success,
    }
    # Printable text is quoted alike in JSON and TOML.
    quoted = {key: json.dumps(text, ensure_ascii=False) for key, text in texts.items()}
    content = _TEMPLATE.format(**quoted | {"name": texts["name"]}, threads=threads, max_per_minute=max_per_minute)
    try:
        Settings.model_validate(tomllib.loads(content))
        with path.open("x", encoding="utf-8") as file:
            file.write(content)
    except ValidationError as error:
        raise UserError("\n".join([*map(str, problems_in(error)), f"{path} was not written."])) from None
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
