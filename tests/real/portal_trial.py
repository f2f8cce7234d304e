"""What the trials on real portals share: a server process, and a clerk's folder with the command line in it."""

import csv
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psycopg

from captcha_pipeline_testing.simulators import Hold
from tests.support.rig import TIMING, to_toml

USER, PASSWORD = "Acme", "a l0ng & unüsual phrase"


@contextmanager
def serving(command, port, provider, **options):
    """Runs a server of that port until the block ends."""

    def is_listening():
        assert process.poll() is None, f"{command[0]} ended at its start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            provider.wait_for(is_listening, timeout=60)
            yield
        finally:
            process.kill()


class Desk:
    def __init__(self, folder, provider, conninfo):
        self.folder, self._provider, self._conninfo = folder, provider, conninfo
        self.password = PASSWORD

    def declare(self, **targets):
        provider = {"base_url": self._provider.url, "threads": self._provider.threads, "submits_per_second": 1000}
        timing = TIMING | {"http_timeout": 30, "visibility_timeout": 180}
        (self.folder / "pipeline.toml").write_text(
            to_toml({"provider": provider, "timing": timing, "targets": targets})
        )

    def write_sheet(self, rows):
        with (self.folder / "jobs.csv").open("w", newline="", encoding="utf-8") as sheet:
            writer = csv.DictWriter(sheet, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def start(self, *arguments):
        where = () if "--dry-run" in arguments else ("--database-url", self._conninfo)
        return subprocess.Popen(
            [sys.executable, "-m", "captcha_pipeline_cli", *arguments, *where],
            cwd=self.folder,
            env=os.environ | {"CAPTCHAAI_API_KEY": self._provider.key, "PORTAL_PASSWORD": self.password},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        with process:
            try:
                output, errors = process.communicate(timeout=150)
            finally:
                process.kill()
        assert "Traceback" not in errors, errors
        assert self.password not in output + errors
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def command(self, *arguments):
        return self.finish(self.start(*arguments))

    def run_with_an_expiry(self, job_count, end_sessions):
        """The sessions end while the last job is being solved, when no post or sign-in is under way."""
        hold = Hold()
        self._provider.inject("submit", lambda _: hold if len(self._provider.requests("submit")) == job_count else None)
        process = self.start("run", "jobs.csv", "--json")
        try:
            self._provider.wait_for(lambda: len(self._provider.requests("submit")) == job_count, timeout=120)
            with psycopg.connect(self._conninfo, autocommit=True) as database:
                filed = "SELECT count(*) FROM captcha_results"
                self._provider.wait_for(lambda: database.execute(filed).fetchone() == (job_count - 1,))
            end_sessions()
        finally:
            hold.release()
            result = self.finish(process)
        return result


def outcomes(result):
    """The lines of `run --json`, by job."""
    return {line["job_id"]: line for line in map(json.loads, result.stdout.splitlines())}


def states(result):
    return {job_id: line["state"] for job_id, line in outcomes(result).items()}
