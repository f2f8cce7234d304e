"""The checks and notices that a stack cannot have."""

from collections.abc import Iterator
from pathlib import Path

from captcha_pipeline.config import IN_A_SECRET, Settings, parse_url_of_a_stack
from captcha_pipeline_cdk.settings_file import written_urls

MAX_CHECKS = 350  # each has an alarm. A stack holds 500 resources, and the pipeline takes about 100


def check_problems(settings: Settings, path: Path) -> Iterator[str]:
    if (count := len(settings.checks)) > MAX_CHECKS:
        yield (
            f"checks: there are {count}, and a stack has room for the alarms of {MAX_CHECKS}. "
            "Share them between two stacks, or run them with `worker`, which has no such limit."
        )
    for key, url in written_urls(path).items():
        try:
            if url != IN_A_SECRET:
                parse_url_of_a_stack(key, url)
        except ValueError as error:
            yield f"{key}: {error}."
