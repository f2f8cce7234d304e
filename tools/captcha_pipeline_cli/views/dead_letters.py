"""`dlq`."""

from collections.abc import Sequence

from captcha_pipeline.base.plurals import counted
from captcha_pipeline_cli.output.printing import moment, note, print_json, print_table, say
from captcha_pipeline_client.dead_letters import Discard, Handled, Letter, Listing

_HELPS = {"yes": "a redrive can help", "after_fix": "a redrive helps after a fix", "no": "a redrive cannot help"}
_MORE = "The queue may hold more: it is long, or someone else is reading it, or its count lags behind."


def print_listing(listing: Listing, *, as_json: bool = False) -> None:
    if as_json:
        for letter in listing.letters:
            print_json(letter.as_json())
    else:
        _print_by_cause(listing.letters)
    if not listing.letters:
        note(f"None of the {counted(listing.total, 'dead letter')} matches." if listing.total else "No dead letters.")
    _note_missing(listing.missing)
    if not listing.complete:
        note(f"This list may be incomplete: it shows {len(listing.letters):,} of about {listing.total:,}. {_MORE}")


def print_handled(handled: Handled, verb: str, *, as_json: bool) -> None:
    if as_json:
        print_json(handled.as_json())
    else:
        say(f"{verb} {counted(len(handled.done), 'dead letter')}.")
        if handled.skipped:
            say(f"Left {counted(len(handled.skipped), 'dead letter')} that a redrive cannot help:")
            _print_by_cause(handled.skipped)
    if not (handled.done or handled.skipped or handled.missing):
        note("No dead letter matches. `captcha-pipeline dlq` lists them with their reasons.")
    _note_missing(handled.missing)
    if not handled.complete:
        note(f"{_MORE} Look again with `captcha-pipeline dlq`.")


def print_discards(discards: Sequence[Discard], *, as_json: bool) -> None:
    if as_json:
        for discard in discards:
            print_json(discard.as_json())
    elif discards:
        rows = [(moment(one.at), one.by, one.message_id, one.job_id, one.reason) for one in discards]
        print_table(rows, ("discarded", "by", "message", "job", "reason"))
    else:
        note("No dead letter was discarded in the last 90 days.")


def _print_by_cause(letters: list[Letter]) -> None:
    groups: dict[tuple[str, str, str], list[Letter]] = {}
    for letter in letters:
        groups.setdefault((letter.reason, letter.redrive_helps, letter.remedy), []).append(letter)
    for number, ((reason, helps, remedy), group) in enumerate(sorted(groups.items())):
        if number:
            say()
        say(f"{reason}: {counted(len(group), 'message')}, and {_HELPS[helps]}")
        say(remedy)
        rows = [(one.message_id, one.job_id, one.sent_at and moment(one.sent_at), one.detail) for one in group]
        print_table(rows, ("message", "job", "since", "detail"))


def _note_missing(ids: list[str]) -> None:
    for missing in ids:
        note(f"No dead letter was found for {missing}.")
