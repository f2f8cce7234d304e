"""init and check."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options


def _line(text: str) -> str:
    line = " ".join(text.split())
    if not (line and line.isprintable()):
        raise ValueError("must be some printable text")
    return line


def _page(text: str) -> str:
    from captcha_pipeline.base.errors import UserError
    from captcha_pipeline_client.set_up import declarable_page

    try:
        return str(declarable_page(text))
    except UserError as error:
        raise ValueError(str(error)) from None


def _usable_file(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path:
    from captcha_pipeline.config import load_settings, settings_path

    if (path := settings_path(path)).exists():
        load_settings(path)
    return path


def _label_and_value(text: str) -> tuple[str, str]:
    label, equals, value = text.partition("=")
    if not (label.strip() and equals):
        raise ValueError("should be a field's label and its value, as in 'Your name=Test'")
    return label.strip(), value


@click.command()
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    is_eager=True,  # before any question is asked
    callback=_usable_file,
    help="The file to write or add to. Default: the one that CAPTCHA_PIPELINE_CONFIG names, else pipeline.toml.",
)
@click.option("--url", type=_page, metavar="URL", prompt="The form's page", help="The form's page.")
@click.option("--authorization", type=_line, metavar="TEXT", help="On what basis you may automate it.")
@click.option("--name", type=_line, metavar="NAME", help="The target's name. Default: taken from the address.")
@click.option(
    "--origin",
    "other_origins",
    type=_page,
    multiple=True,
    metavar="URL",
    help="A further site that the authorization covers, such as the sign-in's. Repeat it for each.",
)
@click.option("--max-per-minute", type=click.IntRange(1), metavar="N", help="Its rate limit. Default: 60.")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Your plan's threads. Default: 5.")
@click.option("--form", type=_line, metavar="SELECTOR", help="The form, on a page with several.")
@click.option("--user", type=_line, metavar="NAME", help="The account, for a form behind a sign-in.")
@click.option(
    "--password-env",
    metavar="VARIABLE",
    help="The environment variable that holds its password. Default: the target's name and _PASSWORD.",
)
@click.option(
    "--sign-in-url", type=_page, metavar="URL", help="The sign-in page. Default: where the form's page leads."
)
@click.option("--no-sign-in", is_flag=True, help="Take the page as it is, though it looks like a sign-in.")
@click.option(
    "--success",
    type=_line,
    metavar="TEXT",
    help="Words that the site shows only after it has accepted the form. Default: learnt from the first filing.",
)
@click.option(
    "--next-step",
    type=_line,
    metavar="TEXT",
    help="For a form of several pages: words that the later pages show before anything is filed.",
)
@click.option(
    "--record-days",
    type=click.IntRange(0),
    metavar="N",
    help="For how many days each filing's values and confirmation are kept. Default: 0, which keeps none.",
)
@click.option("--check-every", metavar="INTERVAL", help="Add a check that files the form this often: 15m, 1d or never.")
@click.option(
    "--check-value",
    "check_values",
    type=_label_and_value,
    multiple=True,
    metavar="LABEL=VALUE",
    help="A value that the check sends. Repeat it for each field.",
)
@click.option("--check-name", type=_line, metavar="NAME", help="The check's name. Default: the target's.")
@click.option("--offline", is_flag=True, help="Do not load the page.")
@options.state
@options.database_url
def init(config: Path, check_values: tuple[tuple[str, str], ...], **given: Any) -> None:
    """Set up a form: write its target in pipeline.toml, or add to that file.

    It asks for what the flags do not give. Once the authorization is stated, it loads the page to learn the form and
    its CAPTCHA. If the form is behind a sign-in, it signs in once. It never posts the form or saves the password, and
    the rest of an existing file stays as it is.

    \b
    Example:
      captcha-pipeline init --url https://app.example.test/contact
    """
    from dataclasses import fields

    from captcha_pipeline_cli.views import guided_set_up
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.set_up import Declaration

    wanted = Declaration(**{field.name: given.pop(field.name) for field in fields(Declaration)})
    place = Place(state=given.pop("state"), database_url=given.pop("database_url"))
    guided_set_up.init(config, wanted, guided_set_up.Flags(check_values=dict(check_values), **given), place)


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
    from captcha_pipeline.operations.form_check import FormCheck
    from captcha_pipeline_cli.views import form_report
    from captcha_pipeline_client.backends.place import Place

    request = FormCheck(**{key: flags.pop(key) for key in ("url", "form", "image_selector", "solve")})
    sys.exit(form_report.check(Place(**flags), request, template, as_json=as_json))
