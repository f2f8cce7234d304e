"""What to do about the jobs that did not succeed, each with its command."""

import shlex
from dataclasses import dataclass

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.states import State
from captcha_pipeline_cli.output.outcomes import ALREADY_FILED, Tally
from captcha_pipeline_cli.output.printing import note


@dataclass(frozen=True)
class NextCommands:
    where: str  # the flags that lead another command to the same jobs, each after a space
    again: str  # this command, without --limit
    unchanged: str  # the one that gives failed jobs new attempts
    file_to_correct: str
    corrected: str  # the one that runs that file


def advise(tally: Tally, commands: NextCommands) -> None:
    if count := tally.already_filed:
        edited = tally.first[State.SUCCEEDED, ALREADY_FILED]
        receipts = ", ".join(one.job_id + (f" (receipt {one.receipt})" if one.receipt else "") for one in edited)
        note(f"Edited, but {ALREADY_FILED}: {receipts}{', ...' * (count > len(edited))}.")
        note("The edits were not posted. Change those filings at the site, or give a row a new id to file it again.")
    if count := tally.count(State.UNKNOWN):
        ids = [one.job_id for one in tally.first[State.UNKNOWN]]
        listable = count == len(ids) and not any(job_id.startswith("-") for job_id in ids)
        resolve = f"captcha-pipeline resolve {shlex.join(ids) if listable else '--from FILE'}"
        note(f"{counted(count, 'job')} may have been posted. Look at the site, then say which it has and which not:")
        note(f"  {resolve} --posted{commands.where}")
        note(f"  {resolve} --not-posted{commands.where}")
        if not listable:
            note(f"FILE has one id a line. To list them: captcha-pipeline results --only unknown{commands.where}")
    if count := tally.count(State.FAILED):
        note(f"{counted(count, 'job')} failed, without being filed. Correct {commands.file_to_correct}, then:")
        note(f"  {commands.corrected}")
        note("Or, to try them again unchanged:")
        note(f"  {commands.unchanged}")
