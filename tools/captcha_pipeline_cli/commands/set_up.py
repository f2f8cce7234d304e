"""init, doctor and check."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options


def _page(text: str) -> str:
    from captcha_pipeline_cli.views.first_settings import declarable_page

    return str(declarable_page(text))


def _line(text: str) -> str:
    line = " ".join(text.split())
    if not (line and line.isprintable()):
        raise ValueError("must be some printable text")
    return line


def _new_file(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path:
    from captcha_pipeline.base.errors import UserError
    from captcha_pipeline.config import settings_path

    path = settings_path(path)
    if path.exists():
        raise UserError(f"{path} exists, and is left as it is. Edit it, or give another --config.")
    return path


@click.command()
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    is_eager=True,  # before any question is asked
    callback=_new_file,
    help="The file to write. Default: the one that CAPTCHA_PIPELINE_CONFIG names, else pipeline.toml.",
)
@click.option("--url", type=_page, metavar="URL", prompt="The form's page", help="The form's page.")
@click.option(
    "--authorization",
    type=_line,
    metavar="TEXT",
    prompt="On what basis may you automate it (who owns it, or who agreed and when)",
    help="On what basis you may automate it.",
)
@click.option(
    "--success",
    type=_line,
    metavar="TEXT",
    prompt="Text that the site shows only after it has accepted the form",
    help="Text that the site shows only after it has accepted the form.",
)
@click.option("--max-per-minute", type=click.IntRange(1), default=60, metavar="N", help="Its rate limit. Default: 60.")
@click.option("--threads", type=click.IntRange(1), default=5, metavar="N", help="Your plan's threads. Default: 5.")
@click.option("--form", type=_line, metavar="SELECTOR", help="The form, on a page with several.")
@click.option("--offline", is_flag=True, help="Do not load the page.")
def init(config: Path, offline: bool, **answers: Any) -> None:
    """Write a commented pipeline.toml for a first target.

    It asks for what the flags do not give, and never overwrites a file. Once the authorization is stated, it loads
    the page to learn its form and CAPTCHA. It posts nothing.

    \b
    Example:
      captcha-pipeline init --url https://app.example.test/contact
    """
    from captcha_pipeline_cli.views import first_settings

    first_settings.init(config, first_settings.Answers(**answers), offline=offline)


@click.command()
@options.config
@options.stack_or_state
@options.as_json
def doctor(as_json: bool, **where: Any) -> None:
    """Check the settings, database, key, plan, authorizations and sign-ins.

    On a stack it also checks the account's Lambda quota. It buys nothing. Exit status 1 means a problem.

    \b
    Example:
      captcha-pipeline doctor --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.views import diagnosis
    from captcha_pipeline_client.backends.place import Place

    sys.exit(diagnosis.doctor(Place(**where), as_json=as_json))


@click.command()
@click.argument("url")
@click.option("--solve", is_flag=True, help="Also buy one solve, and say whether it worked and how long it took.")
@click.option("--form", metavar="SELECTOR", help="The form, on a page with several.")
@click.option("--image-selector", metavar="SELECTOR", help="The picture of an image CAPTCHA.")
@click.option(
    "--template",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write an empty job sheet for the form, as .csv or .xlsx.",
)
@options.config
@options.stack_or_state
@options.as_json
def check(template: Path | None, as_json: bool, **flags: Any) -> None:
    """Show the form, fields and widget on a declared target's page.

    It proposes the settings that the target lacks. It posts nothing and shows no token. On a stack, the page is
    loaded from the stack's address.

    \b
    Example:
      captcha-pipeline check https://app.example.test/contact --solve
    """
    from captcha_pipeline_cli.views import diagnosis
    from captcha_pipeline_client.backends.place import Place

    request = {key: flags.pop(key) for key in ("url", "form", "image_selector", "solve")}
    sys.exit(diagnosis.check(Place(**flags), request, template, as_json=as_json))
