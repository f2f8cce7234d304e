"""How much of the plan is used, and at what cost."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from threading import Event

import psycopg

from captcha_pipeline_testing.simulators import Empty, Reset, Status
from tests.bench.release import TODAY, both, released
from tests.bench.scene import LONGEST_PART, peak_megabytes, postgres, scene

JOBS = 120
TIMED_JOBS = 500
CONTENDERS = "tests.bench.contenders"


def _share(name, backlog, *target):
    idle = backlog.idle_times()
    yield f"Share of the limit, {name}", backlog.share_of_limit(), *target
    yield "    a thread's idle time between two tasks, median ms", median(idle)
    yield "    the longest, ms", max(idle)


def share():
    """The three run at once: each leaves the processors nearly idle."""
    with scene(JOBS) as ours, scene(JOBS, code=released()) as release, scene(JOBS) as sdk, ThreadPoolExecutor() as pool:
        others = pool.submit(release.run), pool.submit(sdk.finish, CONTENDERS, "sdk", sdk.job_file, sdk.speed)
        ours.run()
        for other in others:
            other.result()
        yield from _share("5 threads", ours, ">=", 0.99)
        yield "    the release's share", release.share_of_limit()
        yield "Share of the limit, the vendor's SDK in a pool", sdk.share_of_limit()
        yield "Throughput, run against the SDK", ours.jobs_per_second() / sdk.jobs_per_second(), ">=", 1.03


def faults():
    def one_in_twenty(generator):
        return lambda _: generator.choice([Status(502), Reset(), Empty()]) if generator.random() < 0.05 else None

    with scene(JOBS, speed=100) as ours, scene(JOBS, speed=100) as theirs, ThreadPoolExecutor() as pool:
        for each in (ours, theirs):
            each.provider.inject("poll", one_in_twenty(random.Random(0)), times=None)
        sdk = pool.submit(theirs.finish, CONTENDERS, "sdk", theirs.job_file, theirs.speed)
        ours.run()
        sdk.result()
        yield "Solves bought per job with 5% of polls faulty, run", len(ours.provider.tasks()) / JOBS, "<=", 1
        yield "Solves bought per job with 5% of polls faulty, the SDK", len(theirs.provider.tasks()) / JOBS


def many_threads():
    for code in both():
        with scene(3000, threads=200, speed=5, code=code) as backlog, postgres() as server:
            with ThreadPoolExecutor() as pool:
                connections = pool.submit(_most_connections, server.conninfo, done := Event())
                try:
                    backlog.run("--database-url", server.conninfo)
                finally:
                    done.set()
            if code is TODAY:
                yield from _share("200 threads, time compressed 5 times", backlog, ">=", 0.96)
                yield "    most database connections", connections.result()
            else:
                yield "    the release's share", backlog.share_of_limit()


def _most_connections(conninfo, done):
    query, most = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'captcha-pipeline'", 0
    with psycopg.connect(conninfo, autocommit=True) as connection:
        while not done.wait(1):
            most = max(most, connection.execute(query).fetchone()[0])
    return most


def scale():
    """With next to no waiting, so that the time is the pipeline's own. It is taken once the file is in Postgres."""
    figures = {}
    for jobs in (2000, 20_000):
        with scene(jobs, threads=20, speed=1000) as backlog, postgres() as server:
            command = ("run", backlog.job_file, "--database-url", server.conninfo)
            with backlog.process("captcha_pipeline_cli", *command) as process:
                backlog.wait_for_posts(1)
                _wait_for_rows(server, jobs)
                first = len(backlog.site.posts())
                backlog.wait_for_posts(first + TIMED_JOBS + 1)
                megabytes, posts = peak_megabytes(process.pid), backlog.site.posts()
        figures[jobs] = (posts[first + TIMED_JOBS].at - posts[first].at) / TIMED_JOBS * 1000, megabytes
        yield f"run on {jobs:,} jobs, ms per job", figures[jobs][0]
        yield f"run on {jobs:,} jobs, peak MB", megabytes
    yield "Time per job, 20,000 against 2,000", figures[20_000][0] / figures[2000][0], "<=", 1.1
    yield "Memory, 20,000 against 2,000", figures[20_000][1] / figures[2000][1], "<=", 1.5


def _wait_for_rows(server, count):
    give_up = time.monotonic() + LONGEST_PART
    with psycopg.connect(server.conninfo, autocommit=True) as connection:
        while connection.execute("SELECT count(*) FROM captcha_jobs").fetchone()[0] < count:
            assert time.monotonic() < give_up, "the file was not taken in"
            time.sleep(0.3)
