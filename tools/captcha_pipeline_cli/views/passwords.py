"""A password that was not exported, asked for once for this command."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import InvalidJob, parse_job
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.views import questions
from captcha_pipeline_client.batches.reading import read_rows
from captcha_pipeline_client.passwords import missing_variable
from captcha_pipeline_client.sheets import JobFile


def ask_for_the_files_passwords(settings: Settings, jobs: JobFile) -> None:
    if any(missing_variable(settings, name) for name in settings.targets):
        ask_for_passwords(settings, read_rows(jobs, settings).origins)


def ask_for_the_pages_password(settings: Settings, url: str) -> None:
    with suppress(Permanent, InvalidJob):  # the command goes on to say what is wrong with the address
        job = settings.with_defaults(parse_job({"job_id": "page", "pageurl": url}))
        ask_for_passwords(settings, [settings.authorize(job.pageurl, None, job.type, datetime.now(UTC))])


def ask_for_passwords(settings: Settings, targets: Iterable[str]) -> None:
    """For a person at a terminal. Each lasts as long as this process, as if it had been exported."""
    for name in targets:
        if (variable := missing_variable(settings, name)) and (account := settings.targets[name].sign_in):
            note(f"{variable} is not set. Export it, and you are not asked for the password again.")
            os.environ[variable] = questions.ask(f"The password of {account.user} at {name}", "", is_secret=True)
