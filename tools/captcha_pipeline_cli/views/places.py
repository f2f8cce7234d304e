"""What the operator's commands share about the place where they act."""

import os
import shlex

from captcha_pipeline_client.backends.place import Place


def command_for(place: Place, *words: str) -> str:
    """A command that acts at the same place, ready to paste. It leaves out a URL, which may hold a password."""
    flags = {"--stack": place.stack, "--profile": place.profile, "--region": place.region, "--state": place.state}
    if place.database_url not in (None, os.environ.get("CAPTCHA_PIPELINE_DATABASE_URL", "").strip()):
        flags["--database-url"] = "URL"
    given = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    return shlex.join(["captcha-pipeline", *words, *given])
