"""A file of jobs on its way through `run` or `send`, with what its flags ask for."""

from dataclasses import dataclass

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_cli.output.next_steps import NextCommands
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_client.batches import Choices, RowOutcome, write_results
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_client.sheets.results_file import ResultsFile


@dataclass(frozen=True)
class Batch:
    jobs: JobFile
    choices: Choices
    out: ResultsFile | None
    next_commands: NextCommands
    may_ask: bool
    as_json: bool
    has_a_saved_mapping: bool = False

    def write_results(self, outcomes: list[RowOutcome]) -> bool:
        """False if --out could not be written, which must not hide how the jobs ended."""
        if self.out is None:
            return True
        try:
            write_results(self.out, outcomes)
        except UserError as error:
            note(f"{error} Nothing is lost, and running again posts nothing twice.")
            return False
        note(f"Wrote {self.out.path}.")
        return True
