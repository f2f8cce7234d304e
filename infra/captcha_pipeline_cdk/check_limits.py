"""The checks and notices that a stack cannot have."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from captcha_pipeline.config import Settings, needs_apprise

MAX_CHECKS = 350  # each has an alarm. A stack holds 500 resources, and the pipeline takes about 100


def check_problems(settings: Settings, path: Path) -> Iterator[str]:
    if (count := len(settings.checks)) > MAX_CHECKS:
        yield (
            f"checks: there are {count}, and a stack has room for the alarms of {MAX_CHECKS}. "
            "Share them between two stacks, or run them with `worker`, which has no such limit."
        )
    # From the file, since a deploy ships none of this shell's variables.
    if needs_apprise(str(tomllib.loads(path.read_text(encoding="utf-8-sig")).get("notify_url", "")).strip()):
        yield (
            "notify_url: needs Apprise, which the functions do not have. Give a webhook that takes JSON, "
            "or remove the key and subscribe your service to the alarms' topic."
        )
