"""events."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.option(
    "--after",
    type=click.IntRange(0, 2**63 - 1),
    default=0,
    metavar="EVENT_ID",
    help="The last event that you have dealt with. Default: start at the oldest.",
)
@click.option("--follow", is_flag=True, help="Keep printing events as they happen, until stopped.")
@options.stack_or_state
@options.as_json
def events(after: int, follow: bool, as_json: bool, **where: Any) -> None:
    """List the ends of jobs, rejected messages and changes of checks.

    They come in order. A reader that goes on after the last event_id that it saw misses none.

    \b
    Example:
      captcha-pipeline events --after 1042 --follow --json
    """
    from captcha_pipeline_cli.views.event_lines import print_events
    from captcha_pipeline_client.backends.event_stream import read_events
    from captcha_pipeline_client.backends.place import Place

    with Place(**where).open() as backend:
        print_events(read_events(backend, after, follow=follow), after, as_json=as_json)
