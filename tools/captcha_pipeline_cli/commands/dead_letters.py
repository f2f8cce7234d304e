"""dlq, and its commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from captcha_pipeline_cli.commands import options

if TYPE_CHECKING:
    from captcha_pipeline_client.dead_letters import DeadLetters

_ids = click.argument("ids", nargs=-1, metavar="[ID]...")
_reason = click.option("--reason", metavar="REASON", help="Only the dead letters with this reason, as `dlq` shows it.")


def _which_queue(command: options.Command) -> options.Command:
    return options.stack_or_state(options.queue_url(options.amqp_url(options.as_json(command))))


@contextmanager
def _open(queue_url: str | None, amqp_url: str | None, **where: Any) -> Iterator["DeadLetters"]:
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.dead_letters import open_dead_letters

    place = Place(**where)
    if not (place.stack or queue_url or amqp_url):
        raise click.UsageError(
            "Give --stack NAME, or a worker's --queue-url or --amqp-url with its database. `run` has no dead-letter "
            "queue: `captcha-pipeline run JOBS --retry-failed` gives its failed jobs new attempts."
        )
    with place.open() as backend:
        dead_letters = open_dead_letters(backend, queue_url=queue_url, amqp_url=amqp_url)
        assert dead_letters
        yield dead_letters


@click.group(invoke_without_command=True)
@_reason
@click.option("--limit", type=click.IntRange(1, 5000), default=1000, metavar="N", help="List N at most. Default: 1000.")
@click.option("--discarded", is_flag=True, help="List the dead letters that were discarded, and by whom.")
@_which_queue
@click.pass_context
def dlq(
    context: click.Context, /, reason: str | None, limit: int, discarded: bool, as_json: bool, **where: Any
) -> None:
    """List the dead letters, each with its cause and remedy.

    Listing removes nothing. For a worker, give its queue and its database.

    \b
    Example:
      captcha-pipeline dlq --stack CaptchaPipeline
    """
    if name := context.invoked_subcommand:  # a flag counts whether it stands before or after that word
        given = [key for key in context.params if context.get_parameter_source(key) is ParameterSource.COMMANDLINE]
        if "limit" in given or discarded:
            raise click.UsageError(f"--limit and --discarded are for listing, not for {name}.")
        context.default_map = {name: {key: context.params[key] for key in given}}
        return

    from captcha_pipeline_cli.views.dead_letters import print_discards, print_listing

    with _open(**where) as dead_letters:
        if discarded:
            print_discards(dead_letters.discarded(), as_json=as_json)
        else:
            print_listing(dead_letters.list(limit, reason=reason), as_json=as_json)


@dlq.command("redrive")
@_ids
@_reason
@click.option("--all", "everything", is_flag=True, help="Every dead letter that a redrive can help.")
@_which_queue
def redrive_chosen(ids: tuple[str, ...], reason: str | None, everything: bool, as_json: bool, **where: Any) -> None:
    """Send dead letters back to the job queue.

    An ID is a message's or a job's. Failed jobs get new attempts, and no post is repeated. A message that would come
    straight back is left where it is. The exit status is 1 if one that you named was left or not found.

    \b
    Example:
      captcha-pipeline dlq redrive --reason page_error --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.views.dead_letters import print_handled

    if everything == bool(ids or reason):
        raise click.UsageError("Give ids or --reason, or else --all.")
    with _open(**where) as dead_letters:
        handled = dead_letters.redrive(ids, reason=reason, everything=everything)
    print_handled(handled, "Redrove", as_json=as_json)
    if handled.missing or (handled.skipped and not everything):
        raise SystemExit(1)


@dlq.command()
@_ids
@_reason
@click.option("--yes", is_flag=True, help="Do not ask first.")
@_which_queue
def discard(ids: tuple[str, ...], reason: str | None, yes: bool, as_json: bool, **where: Any) -> None:
    """Delete dead letters, and record who did.

    An ID is a message's or a job's. It shows the messages and asks first. A failed job stays failed, and `retry` can
    still run it. The exit status is 1 if you say no, or if one that you named was not found.

    \b
    Example:
      captcha-pipeline dlq discard --reason malformed --stack CaptchaPipeline
    """
    from captcha_pipeline.base.plurals import counted
    from captcha_pipeline_cli.views.dead_letters import print_handled, print_listing
    from captcha_pipeline_client.this_user import this_user

    if not (ids or reason):
        raise click.UsageError("Give ids or --reason.")
    if as_json and not yes:
        raise click.UsageError("With --json nothing is asked, so add --yes.")
    with _open(**where) as dead_letters:
        if not yes:
            print_listing(listing := dead_letters.list(ids=ids, reason=reason))
            question = f"Discard {counted(len(listing.letters), 'dead letter')} for good?"
            if not (listing.letters and click.confirm(question, err=True)):
                raise SystemExit(1)
            ids = (*(letter.message_id for letter in listing.letters), *listing.missing)  # only what was shown
        handled = dead_letters.discard(ids, reason=reason, by=this_user())
    print_handled(handled, "Discarded", as_json=as_json)
    if handled.missing:
        raise SystemExit(1)


@click.command()
@_which_queue
@click.pass_context
def redrive(context: click.Context, /, **where: Any) -> None:
    """Send back every dead letter that a redrive can help.

    It is short for `dlq redrive --all`.

    \b
    Example:
      captcha-pipeline redrive --stack CaptchaPipeline
    """
    context.invoke(redrive_chosen, ids=(), reason=None, everything=True, **where)
