"""`run`: a file of jobs through the pipeline, on a local database."""

from captcha_pipeline_cli.run.command import run_file

__all__ = ["run_file"]
