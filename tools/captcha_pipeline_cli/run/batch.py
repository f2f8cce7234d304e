"""A file of jobs on its way through `run` or `send`: what is said before it starts, and after."""

from collections.abc import Iterable
from dataclasses import dataclass

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_cli.output.next_steps import NextCommands
from captcha_pipeline_cli.output.outcomes import JobOutcome
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_client.sheets.results_file import ResultsFile


@dataclass(frozen=True)
class Batch:
    jobs: JobFile
    limit: int | None
    out: ResultsFile | None
    next_commands: NextCommands
    may_ask: bool
    as_json: bool

    def write_results(self, outcomes: Iterable[JobOutcome]) -> bool:
        """False if --out could not be written, which must not hide how the jobs ended."""
        if self.out is None:
            return True
        try:
            self.out.write({outcome.job_id: outcome.result_cells for outcome in outcomes})
        except UserError as error:
            note(f"{error} Nothing is lost, and running again posts nothing twice.")
            return False
        note(f"Wrote {self.out.path}.")
        return True
