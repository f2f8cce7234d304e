"""What the parts share: simulators with time compressed, a backlog, and a watch on the process under test."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from captcha_pipeline_hosts.local.postgres import LocalPostgres
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.bench.release import TODAY
from tests.support.rig import settings_table, to_toml

LONGEST_PART = 240  # seconds
PARKED_FIRST = 200  # in Lambda's shape: the jobs that arrive during a pause


@contextmanager
def postgres():
    """With its default settings, fsync included."""
    with TemporaryDirectory() as folder:
        server = LocalPostgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop(immediate=True)


class Scene:
    """Real time is a 15 s first wait, 5 s polls, 20 to 40 s solves, and half a second for a page or a post."""

    def __init__(self, folder, provider, site, jobs, speed, code):
        self.code = code
        self.folder, self.provider, self.site, self.speed = folder, provider, site, speed
        self.first_wait, self.poll_interval = 15 / speed, 5 / speed
        self.mean_solve_time = 30 / speed
        self.jobs = [site.job() for _ in range(jobs)]
        self.job_file, self.config = folder / "jobs.jsonl", folder / "pipeline.toml"
        self.job_file.write_text("".join(json.dumps(job) + "\n" for job in self.jobs))
        self.configure()

    def configure(self, **tables):
        timing = {"first_wait": self.first_wait, "poll_interval": self.poll_interval, "sweep_interval": 60 / self.speed}
        submits = {"submits_per_second": max(5, self.provider.threads / 20) * self.speed}
        table = settings_table(self.provider, self.site, timing=timing, provider=submits, **tables)
        self.config.write_text(to_toml(table))

    @contextmanager
    def process(self, module, *arguments):
        options = self.code.process_options
        options["env"] |= {"CAPTCHAAI_API_KEY": self.provider.key, "CAPTCHA_PIPELINE_CONFIG": str(self.config)}
        options["env"]["XDG_STATE_HOME"] = str(self.folder)  # where `run` remembers the sites that it has filed at
        command = [sys.executable, "-m", module, *map(str, arguments)]
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)

    def finish(self, module, *arguments):
        """Runs a process to its end. Returns its seconds and its peak megabytes."""
        started, megabytes = time.monotonic(), 0
        with self.process(module, *arguments) as process:
            while process.poll() is None and time.monotonic() < started + LONGEST_PART:
                megabytes = peak_megabytes(process.pid) or megabytes
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        assert len(self.site.accepted()) == len(self.jobs), (self.folder / "log").read_text()[-2000:]
        return time.monotonic() - started, megabytes

    def run(self, *arguments):
        database = arguments or ("--state", self.folder / "state")
        return self.finish("captcha_pipeline_cli", "run", self.job_file, *database)

    def wait_for_posts(self, count):
        deadline = time.monotonic() + LONGEST_PART
        while len(self.site.posts()) < count:
            assert time.monotonic() < deadline, (self.folder / "log").read_text()[-2000:]
            time.sleep(0.2)

    def share_of_limit(self, start=None, end=None):
        """By default from the first submit to the last, so while there is a backlog. The provider's records decide.

        At the limit, each thread goes from one task to the next at the first poll that the cadence allows.
        """
        tasks = self.provider.tasks()
        start, end = start or tasks[0].accepted_at, end or tasks[-1].accepted_at
        assert self.provider.peak_weight <= self.provider.threads

        def least_hold(task):
            polls = max(0, ceil((task.solve_time - self.first_wait) / self.poll_interval))
            return self.first_wait + polls * self.poll_interval

        held = (min(task.accepted_at + least_hold(task), end) - max(task.accepted_at, start) for task in tasks)
        return sum(seconds for seconds in held if seconds > 0) / (self.provider.threads * (end - start))

    def idle_times(self):
        """Milliseconds from each result's reading to the submit that takes over its thread, page load included."""
        tasks = self.provider.tasks()
        freed = sorted(self.provider.polls(task.id)[-1].at for task in tasks)
        return [(task.accepted_at - at) * 1000 for task, at in zip(tasks[self.provider.threads :], freed, strict=False)]

    def jobs_per_second(self):
        tasks = self.provider.tasks()
        return (len(tasks) - self.provider.threads) / (tasks[-1].accepted_at - tasks[0].accepted_at)


@contextmanager
def scene(jobs, threads=5, speed=20, code=TODAY):
    """The seed is fixed, so every contender meets the same solve times in the same order."""
    with (
        TemporaryDirectory() as folder,
        SimulatedProvider(threads=threads, solve_time=lambda draw: draw.uniform(20, 40) / speed) as provider,
        SimulatedSite(provider, latency=0.5 / speed) as site,
    ):
        yield Scene(Path(folder), provider, site, jobs, speed, code)


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def peak_megabytes(pid):
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0
