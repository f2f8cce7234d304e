"""What the operator's commands share about the place where they act."""

import os
import shlex

from captcha_pipeline.admin.operations import Json
from captcha_pipeline.config import ConfigError, Settings
from captcha_pipeline_cli.admin.backend import Place


def command_for(place: Place, *words: str) -> str:
    """A command that acts at the same place, ready to paste. It leaves out a URL, which may hold a password."""
    flags = {"--stack": place.stack, "--profile": place.profile, "--region": place.region, "--state": place.state}
    if place.database_url not in (None, os.environ.get("CAPTCHA_PIPELINE_DATABASE_URL", "").strip()):
        flags["--database-url"] = "URL"
    given = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    return shlex.join(["captcha-pipeline", *words, *given])


def settings_if_any(place: Place) -> Settings | None:
    """For a command that can do without them. Only a file that was named must load."""
    try:
        return place.local_settings()
    except ConfigError:
        if place.config:
            raise
        return None


def ask_about_target(place: Place, action: str, target: str | None) -> Json:
    """The settings name the targets that have had no job yet."""
    if target is None:
        return place.ask(action)
    with place.open(settings_if_any(place)) as backend:
        return backend.ask(action, target=target)
