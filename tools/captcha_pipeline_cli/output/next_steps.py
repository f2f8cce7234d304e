"""What to do about the jobs that did not succeed, each with its command."""

import shlex
from dataclasses import dataclass

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline_cli.output.outcomes import Tally, some_ids
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_client.batches import CHANGED, Obstacle


@dataclass(frozen=True)
class NextCommands:
    where: str  # the flags that lead another command to the same jobs, each after a space
    again: str  # this command, without --limit
    unchanged: str  # the one that gives failed jobs new attempts
    file_to_correct: str
    corrected: str  # the one that runs that file


def advise(tally: Tally, commands: NextCommands, teachable: list[str]) -> None:
    if (outdated := tally.kinds[CHANGED, Reason.REPLACED]) and outdated >= tally.count(CHANGED):
        note(f"Corrected in another file since: {counted(outdated, 'row')}. Go on with that file.")
    else:
        advise_of_changed(tally.count(CHANGED), tally.first[CHANGED])
    if count := tally.count(State.UNKNOWN):
        ids = tally.first[State.UNKNOWN]
        listable = count == len(ids) and not any(job_id.startswith("-") for job_id in ids)
        resolve = f"captcha-pipeline resolve {shlex.join(ids) if listable else '--from FILE'}"
        note(f"{counted(count, 'job')} may have been posted. Look at the site, then say which it has and which not:")
        note(f"  {resolve} --posted{commands.where}")
        note(f"  {resolve} --not-posted{commands.where}")
        if not listable:
            note(f"FILE has one id a line. To list them: captcha-pipeline results --only unknown{commands.where}")
    if teachable:
        note("Or read the site's reply and say what it means, which settles every job with such a reply:")
        note(f"  captcha-pipeline learn {shlex.quote(teachable[0])}{commands.where}")
    if count := tally.count(State.FAILED):
        note(f"{counted(count, 'job')} failed, without being filed. Correct {commands.file_to_correct}, then:")
        note(f"  {commands.corrected}")
        note("Or, to try them again unchanged:")
        note(f"  {commands.unchanged}")


def advise_of_changed(count: int, ids: list[str]) -> None:
    if count:
        note(f"Not posted, because the id was used for other content: {counted(count, 'row')} ({some_ids(ids)}).")
        note("If you edited a filed row, change that filing at the site.")
        note("If the row is a new one, give it an id that was never used, and clear its result.state.")


def explain_obstacles(obstacles: list[Obstacle], commands: NextCommands) -> None:
    for obstacle in obstacles:
        note(f"{obstacle.text} {obstacle.remedy}".rstrip())
        if obstacle.needs_resume:
            target = f" --target {shlex.quote(obstacle.target)}" if obstacle.target else ""
            note(f"  captcha-pipeline resume{target}{commands.where}")
