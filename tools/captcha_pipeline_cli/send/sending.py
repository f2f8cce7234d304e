"""`send` from its flags to its output and exit status."""

from collections.abc import Callable

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline_cli.output.next_steps import advise, advise_of_changed, explain_obstacles
from captcha_pipeline_cli.output.outcomes import report
from captcha_pipeline_cli.output.plans import announce
from captcha_pipeline_cli.output.printing import note, print_json, say
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_cli.run.signals import Signals
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Filing, Kind, Progress, open_destination, plan, start
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK


def send_file(batch: Batch, place: Place, *, wait: bool) -> int:
    """Returns the exit status."""
    with Signals() as signals, open_destination(place) as destination:
        the_plan = plan(batch.jobs, destination, batch.choices)
        announce(the_plan, batch.next_commands)
        filing = start(the_plan, follow=wait)
        try:
            with signals.first_calling(filing.stop):
                _watch(filing, batch, wait)
        finally:
            is_written = batch.write_results(filing.outcomes())
        if signals.came:
            note(f"The jobs that were sent go on. To see them: captcha-pipeline results{batch.next_commands.where}")
            raise KeyboardInterrupt
    return _conclude(filing, batch, wait) or int(not is_written)


def _watch(filing: Filing, batch: Batch, wait: bool) -> None:
    def show_until(verb: str, total: int, done: Callable[[Progress], int]) -> None:
        with progress(verb, total) as show_progress:
            while done(now := filing.progress()) < total and now.is_running:
                show_progress(done(now))
                filing.wait(SIGNAL_CHECK)

    while (now := filing.progress()).is_running and not (now.uploaded[1] or now.handed_over):
        filing.wait(SIGNAL_CHECK / 10)
    show_until("Uploaded", now.uploaded[1], lambda now: now.uploaded[0])
    total = now.total
    show_until("Sent", total, lambda now: now.handed_over)
    if batch.as_json and not wait:
        for accepted in filing.sent:
            print_json(accepted._asdict())
    if (handed_over := filing.progress().handed_over) == total:
        sent = f"Sent {counted(len(filing.sent), 'job')} to {filing.plan.destination.name}."
        (note if batch.as_json or wait else say)(sent)
    elif filing.sent:
        note(f"Only {handed_over:,} of {total:,} jobs were sent. Sending the file again is safe: none is posted twice.")
    show_until("Ended", total, lambda now: now.ended)
    filing.wait()


def _conclude(filing: Filing, batch: Batch, wait: bool) -> int:
    end, commands = filing.progress(), batch.next_commands
    if end.error and end.handed_over < end.total:
        if not filing.sent:
            raise UserError(end.error)
        for line in end.error.splitlines():
            note(line)
        return 1
    if end.error:
        note(f"Stopped following, but the jobs go on: {' '.join(end.error.split())}")
    if wait:
        advise(report(filing.outcomes(), as_json=batch.as_json), commands, filing.teachable())
    else:
        changed = [row.job_id for row in filing.plan.rows if row.kind is Kind.CHANGED]
        advise_of_changed(len(changed), changed)
    explain_obstacles(end.obstacles, commands)
    if left := filing.plan.past_the_limit:
        note(f"Past --limit: {counted(left, 'job')}. To send the rest:")
        note(f"  {commands.again}")
    if any(obstacle.cause != "lost" for obstacle in end.obstacles):
        return 3
    return int(not filing.has_filed_all() if wait else filing.plan.counts[Kind.CHANGED] > 0)
