"""The plan of a batch: where each row stands, which rows would start, and what forbids that. It files nothing."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.job import parse_message
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.batch_queries import FindJobs, KnownJob, ListWaiting, WaitingJob
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline_client.batches import filing_index
from captcha_pipeline_client.batches.choices import Choices
from captcha_pipeline_client.batches.columns import compare_columns
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.reading import ReadFile, read_rows
from captcha_pipeline_client.batches.repeats import find_repeats, repeat_stop
from captcha_pipeline_client.batches.rows import Kind, PlannedRow, RowOutcome, Step, changed, standing
from captcha_pipeline_client.batches.stops import SpareColumns, Stop, some_of
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_client.records import differing_columns
from captcha_pipeline_client.sheets import JobFile


@dataclass
class Plan:
    jobs: JobFile
    destination: Destination
    choices: Choices
    rows: list[PlannedRow]  # in the file's order
    origins: dict[str, set[str]]  # by target
    filings_before: int  # how many its destination had started when the plan was begun
    stops: list[Stop] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_waiting: list[WaitingJob] = field(default_factory=list)  # at the same targets, and not in this file
    just_held: set[str] = field(default_factory=set)  # lifting these again would only repeat a refused sign-in
    spare_columns: list[str] = field(default_factory=list)  # no fields, but they give the ids or a part of a `set`

    @property
    def counts(self) -> dict[Kind, int]:
        return dict.fromkeys(Kind, 0) | Counter(row.kind for row in self.rows)

    @property
    def starting(self) -> list[PlannedRow]:
        return [row for row in self.rows if row.starts]

    @property
    def past_the_limit(self) -> int:
        return sum(row.step is not Step.NONE and not row.starts for row in self.rows)

    @property
    def edited(self) -> int:
        """How many rows were edited while their jobs waited."""
        return sum(row.step is Step.REPLACE for row in self.rows)

    @property
    def fate_of_left_waiting(self) -> str:
        place = self.destination.place
        if place.stack:
            return "The stack's workers will file them."
        return "This batch does not start them" + (", but a worker would." if place.database_url else ".")

    @property
    def targets(self) -> dict[str, int]:
        """How many rows start at each. The name is empty for those that no target may take."""
        return Counter(row.lane.target for row in self.starting)

    @property
    def has_posted_rows(self) -> bool:
        """Another mapping would make those `changed`."""
        return any(row.kind in (Kind.FILED, Kind.UNKNOWN) for row in self.rows)

    def outcomes(self) -> list[RowOutcome]:
        return [row.outcome for row in self.rows]

    def raise_stops(self) -> None:
        if self.stops:
            text = "\n".join([*map(str, self.stops), "Nothing was filed."])
            raise SpareColumns(text, self.spare_columns) if self.spare_columns else UserError(text)


def plan(jobs: JobFile, destination: Destination, choices: Choices | None = None) -> Plan:
    """It reads the database, and loads a few of the forms. Raises UserError or DatabaseUnavailable."""
    choices, read = choices or Choices(), read_rows(jobs, destination.settings)
    made = Plan(jobs, destination, choices, read.rows, read.origins, destination.filings_started)
    _place_rows(read, destination, choices)
    for row in islice((row for row in made.rows if row.step is not Step.NONE), choices.limit):
        row.starts = True
    if destination.is_indexed:
        made.stops += filing_index.stops(destination.place, made.origins, allow_repeats=choices.allow_repeats)
    made.stops += _copied_results(made)
    if destination.place.stack:  # a dead letter there is dearer than a failed row here
        made.stops += _undeclared(made, read.refusals)
    if destination.has_records:
        made.left_waiting = _left_waiting(made)
        _say_what_changed(made)
        guard_against_repeats(made)
    if kept := sum(row.outcome.is_kept for row in made.rows):
        made.notes.append(
            f"{counted(kept, 'row')} came with results that {destination.name} does not know. Such a row keeps them, "
            "and is not posted. To file one all the same, clear its result.state."
        )
    if choices.compare_forms and jobs.table and not made.stops:  # JSON has no columns
        compared = compare_columns(jobs, made.starting, destination, choices.allow_extra_columns)
        made.stops += compared.stops
        made.notes += compared.notes
        made.just_held = compared.just_held
        made.spare_columns = [] if made.has_posted_rows else compared.spare
    if alike := _alike_rows(made):
        first, second = alike[0]
        made.notes.append(
            f"The same content as an earlier row, under another id: {counted(len(alike), 'row')} "
            f"({second} is like {first}). That is taken to be on purpose, so each is filed."
        )
    return made


def guard_against_repeats(made: Plan) -> None:
    if not made.choices.allow_repeats:
        repeats = find_repeats(made.jobs, made.rows, made.destination.backend)
        made.stops += [repeat_stop(made.jobs, made.rows, repeats)] if repeats.twins else []
        made.notes += [note for note in repeats.notes if note not in made.notes]


def reread(rows: list[PlannedRow], destination: Destination) -> None:
    """Brings the outcomes of rows that do not start up to date."""
    for some in chunks(rows, MAX_PAGE):
        known = _find(destination, [row.job_id for row in some])
        for row in some:
            row.outcome, _ = standing(row, known.get(row.job_id))


def _place_rows(read: ReadFile, destination: Destination, choices: Choices) -> None:
    for rows in chunks(read.rows, MAX_PAGE):
        known = _find(destination, [row.job_id for row in rows])
        unknown = (row.job_id for row in rows if row.job_id not in known)
        formerly = _find(destination, [read.former_ids[job_id] for job_id in unknown if job_id in read.former_ids])
        for row in rows:
            job, former = known.get(row.job_id), formerly.get(read.former_ids.get(row.job_id, ""))
            row.outcome, row.step = standing(row, job, retry_failed=choices.retry_failed)
            row.is_known = job is not None
            row.taken_by = job if row.kind is Kind.CHANGED and not row.outcome.is_kept else None
            if former and former.state is not State.FAILED:
                row.outcome, row.step = changed(row, former), Step.NONE


def _find(destination: Destination, job_ids: list[str]) -> dict[str, KnownJob]:
    if not (job_ids and destination.has_records):
        return {}
    return {job.job_id: job for job in destination.backend.perform(FindJobs(job_ids=job_ids)).jobs}


def _say_what_changed(made: Plan) -> None:
    """Where the filed values are still kept. A sheet with more changed rows than these was not edited row by row."""
    rows = {row.job_id: row for row in islice((row for row in made.rows if row.taken_by), MAX_PAGE)}
    edited = (parse_message(made.jobs.entry(job_id).body).job for job_id in rows)
    for job_id, keys in differing_columns(made.destination.backend, edited).items():
        if keys:
            outcome = rows[job_id].outcome
            rows[job_id].outcome = outcome._replace(detail=f"{outcome.detail} in {', '.join(keys)}")


def _alike_rows(made: Plan) -> list[tuple[str, str]]:
    """The ids of each row that starts with an earlier row's content, after that row's."""
    first_with: dict[str, str] = {}
    pairs = ((first_with.setdefault(row.digest, row.job_id), row) for row in made.rows)
    return [(first, row.job_id) for first, row in pairs if row.starts and first != row.job_id]


def _left_waiting(made: Plan) -> list[WaitingJob]:
    """Where programs send jobs too, only those that came from a file are of interest."""
    place, in_file = made.destination.place, {row.job_id for row in made.rows}
    query, found = ListWaiting(only_from_files=bool(place.stack)), []
    while True:
        page = made.destination.backend.perform(query)
        found += [job for job in page.jobs if job.job_id not in in_file and job.target in made.origins]
        if page.next is None:
            return found
        query = query.model_copy(update={"after": page.next})


def _copied_results(made: Plan) -> list[Stop]:
    """A new row that was made by copying a filed one still says that it succeeded, and would never be filed."""
    filed = [row for row in made.rows if row.outcome.state == State.SUCCEEDED and row.earlier and row.earlier.receipt]
    owners: dict[object, list[PlannedRow]] = {}
    for row in filed:
        if not row.outcome.is_kept:
            owners.setdefault(row.earlier, []).append(row)
    lines = [
        f"{made.jobs.path.name}, {row.address}: job {row.job_id} has the results of job {owner[0].job_id}."
        for row in filed
        if row.outcome.is_kept and len(owner := owners.get(row.earlier, [])) == 1
    ]
    remedy = "If such a row was copied from the other and is to be filed, clear its result cells."
    return [Stop("copied_results", some_of(lines, len(lines)), remedy)] if lines else []


def _undeclared(made: Plan, refusals: dict[str, str]) -> list[Stop]:
    first_with: dict[str, PlannedRow] = {}
    for row in made.rows:
        if row.step is not Step.NONE and row.job_id in refusals:
            first_with.setdefault(refusals[row.job_id], row)
    lines = [f"{made.jobs.path.name}, {row.address}: job {row.job_id}: {why}" for why, row in first_with.items()]
    remedy = f"New settings reach {made.destination.name} with a deploy."
    return [Stop("undeclared", some_of(lines, len(lines)), remedy)] if lines else []
