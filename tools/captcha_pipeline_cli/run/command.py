"""`run` from its flags to its output and exit status."""

import sys
from dataclasses import replace

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings, load_settings, settings_path
from captcha_pipeline.model.states import State
from captcha_pipeline_cli.output.next_steps import advise, explain_obstacles
from captcha_pipeline_cli.output.outcomes import Tally, report
from captcha_pipeline_cli.output.plans import announce
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_cli.run.plain_log import showing_log
from captcha_pipeline_cli.run.signals import Signals
from captcha_pipeline_cli.run.watching import watch
from captcha_pipeline_cli.views.lessons import offer_lessons
from captcha_pipeline_cli.views.passwords import ask_for_the_files_passwords
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Filing, Progress, open_destination, plan, start
from captcha_pipeline_client.batches.before_opening import check_before_opening


def run_file(batch: Batch, place: Place, settings: Settings) -> int:
    """Returns the exit status."""
    check_before_opening(batch.jobs, place, settings)
    if batch.may_ask:
        ask_for_the_files_passwords(settings, batch.jobs)
    with Signals() as signals:
        while True:
            with open_destination(place, settings) as destination, showing_log(every_change=not sys.stderr.isatty()):
                the_plan = plan(batch.jobs, destination, batch.choices)
                announce(the_plan, batch.next_commands)
                filing = start(the_plan)
                _see_it_through(filing, batch, signals)
                is_written = batch.write_results(filing.outcomes())  # first: printing can end in a closed pipe
                teachable = filing.teachable()
                if not (teachable and _learn(teachable, filing, batch, signals)):
                    break
                batch = replace(batch, choices=filing.choices_to_go_on())
            settings = load_settings(place.config)
    return _conclude(filing, batch, teachable) or int(not is_written)


def _learn(job_ids: list[str], filing: Filing, batch: Batch, signals: Signals) -> bool:
    """True if a person has explained a reply, so that the run can go on with the new rule."""
    if signals.came or not batch.may_ask:
        return False
    signals.interrupt_again()
    destination = filing.plan.destination
    return offer_lessons(destination.backend, settings_path(destination.place.config), job_ids)


def _see_it_through(filing: Filing, batch: Batch, signals: Signals) -> None:
    try:
        with signals.first_calling(filing.stop):
            try:
                watch(filing)
            except OSError:  # nobody is reading any longer, which is no reason to cut a post off
                filing.stop()
                filing.wait()
                raise
    except BaseException:
        filing.stop()
        filing.look_again()
        batch.write_results(filing.outcomes())
        raise


def _conclude(filing: Filing, batch: Batch, teachable: list[str]) -> int:
    end, tally = filing.progress(), report(filing.outcomes(), as_json=batch.as_json)
    advise(tally, batch.next_commands, teachable)
    explain_obstacles(end.obstacles, batch.next_commands)
    _say_how_to_go_on(end, tally, batch.next_commands.again)
    if end.error:
        note(f"{end.error} Nothing is lost; run the same command again.")
        return 1
    return 3 if end.obstacles else int(not filing.has_filed_all())


def _say_how_to_go_on(end: Progress, tally: Tally, again: str) -> None:
    if waiting := tally.count(State.WAITING):
        lifts_a_hold = any(one.cause == "held" and not one.needs_resume for one in end.obstacles)
        when = "Once the cause is fixed, this lifts the hold" if lifts_a_hold else "To go on"
        note(f"Left waiting: {counted(waiting, 'job')}. {when}:")
        note(f"  {again}")
