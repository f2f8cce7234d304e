"""`record`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.filing import SentValue
from captcha_pipeline.operations.filing_records import FilingRecord
from captcha_pipeline_cli.output.printing import moment, note, print_json, print_table, say
from captcha_pipeline_client import records
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.place import Place


class Selection(NamedTuple):
    jobs: Sequence[str]
    source: str | None
    target: str | None

    def job_ids(self, backend: Backend) -> list[str]:
        return list(dict.fromkeys(self.jobs)) or records.find_jobs(backend, target=self.target, file=self.source)


def show_records(place: Place, selection: Selection, out: Path | None, *, as_json: bool) -> None:
    with place.open(place.settings_if_any()) as backend:
        found = records.read_records(backend, selection.job_ids(backend))
    if out:
        records.write_record_page(out, found)
        note(f"Wrote {counted(len(found), 'record')} to {out}. A browser shows it, and prints it to PDF.")
    for number, record in enumerate(found):
        if as_json:
            print_json(record.as_json())
        elif not out:
            _print_record(record, is_first=not number)


def forget(place: Place, selection: Selection, *, as_json: bool) -> int:
    """Returns the exit status."""
    with place.open() as backend:
        answer = records.forget(backend, selection.job_ids(backend))
    if as_json:
        print_json(answer.as_json())
    else:
        say(f"Erased the values of {counted(len(answer.forgotten), 'job')}.")
    for refusal in answer.refused:
        note(refusal.detail)
    return 1 if answer.refused else 0


def print_values(values: Iterable[SentValue]) -> None:
    print_table(row for sent in values for row in _rows(sent))


def _rows(sent: SentValue) -> Iterator[tuple[str, str]]:
    first, *rest = records.value_text(sent).splitlines() or [""]
    yield f"  {sent.label or sent.name}", first
    yield from (("", line) for line in rest)


def _print_record(record: FilingRecord, *, is_first: bool) -> None:
    if not is_first:
        say()
    say(f"{record.job_id}: {records.headline(record)}")
    print_table((f"  {caption}", text) for caption, text in records.facts_of(record))
    if record.files:
        say("Files")
        print_table(
            (f"  {one.label}", one.name, f"{one.size:,} bytes", f"SHA-256 {one.sha256}") for one in record.files
        )
    if record.values and record.kept_until:
        say(f"Values as sent, kept until {moment(record.kept_until)}")
        print_values(record.values)
    if record.confirmation:
        say("What the site answered")
        for line in record.confirmation:
            say(f"  {line}")
