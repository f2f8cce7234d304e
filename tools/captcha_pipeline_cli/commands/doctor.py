"""doctor."""

import sys
from dataclasses import asdict
from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.option("--notify", is_flag=True, help="Also send a test notice to notify_url.")
@options.config
@options.stack_or_state
@options.as_json
def doctor(notify: bool, as_json: bool, **where: Any) -> None:
    """Check the settings, database, key, plan, sign-ins and checks.

    It buys nothing. It signs in once to each target that has a sign-in, and a refusal holds that target, as a job's
    would. It warns of an authorization that ends within 30 days. On a stack it also checks the account's Lambda quota,
    and that someone hears the alarms. Exit status 1 means a problem; a warning leaves it at 0.

    \b
    Example:
      captcha-pipeline doctor --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.output.printing import print_json, print_table
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.monitoring.diagnosis import diagnose

    findings = diagnose(Place(**where), notify=notify)
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print_table((finding.level, finding.subject, finding.detail) for finding in findings)
    sys.exit(1 if any(finding.level == "problem" for finding in findings) else 0)
