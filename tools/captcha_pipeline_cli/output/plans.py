"""What is said of a batch's plan before anything is bought."""

import shlex
from collections import defaultdict

from captcha_pipeline.base.plurals import counted
from captcha_pipeline_cli.output.next_steps import NextCommands
from captcha_pipeline_cli.output.outcomes import some_ids
from captcha_pipeline_cli.output.printing import note, print_table, say
from captcha_pipeline_client.batches import Plan

_CANCELS_SHOWN = 10


def describe(plan: Plan, commands: NextCommands) -> None:
    for line in (f"Read {counted(len(plan.jobs), 'job')} from {plan.jobs.source}.", *plan.jobs.notes):
        note(line)
    note(f"The plan: {', '.join(f'{count:,} {kind}' for kind, count in plan.counts.items())}.")
    for line in plan.notes:
        note(line)
    _name_left_waiting(plan, commands)


def announce(plan: Plan, commands: NextCommands) -> None:
    """Raises UserError if the plan has a stop."""
    describe(plan, commands)
    plan.raise_stops()
    if plan.edited:
        note(f"Edited while they waited: {counted(plan.edited, 'job')}. The new content takes the old's place.")
    for target, count in plan.targets.items():
        if target:
            rate = plan.destination.settings.targets[target].max_per_minute
            note(f"About to start {counted(count, 'job')} for {target}, at up to {rate:,.10g} per minute.")
        else:
            note(f"No target may take {counted(count, 'job')}, which will fail.")


def print_plan(plan: Plan) -> None:
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in plan.rows:
        groups[row.kind, row.next_step].append(row.job_id)
    print_table(((len(ids), *group, some_ids(ids)) for group, ids in groups.items()), ("jobs", "plan", "next", "ids"))
    say()


def _name_left_waiting(plan: Plan, commands: NextCommands) -> None:
    by_file: defaultdict[str | None, list[str]] = defaultdict(list)
    for job in plan.left_waiting:
        by_file[job.file].append(job.job_id)
    for file, ids in by_file.items():
        origin = f" from {file}" if file else ""
        note(f"Still waiting{origin}, but not in this file: {counted(len(ids), 'job')} ({some_ids(ids)}).")
    if ids := [job.job_id for job in plan.left_waiting]:
        note(f"{plan.fate_of_left_waiting} If their rows were deleted on purpose, cancel them:")
        is_short = len(ids) <= _CANCELS_SHOWN and not any(job_id.startswith("-") for job_id in ids)
        note(f"  captcha-pipeline cancel {shlex.join(ids) if is_short else 'JOB...'}{commands.where}")
        if not is_short:
            note(f"To list the jobs that wait: captcha-pipeline results --only waiting{commands.where}")
