"""A program that reads the events while jobs run, and stops after every page, keeping only the last id that it saw."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import psycopg

from captcha_pipeline.config import Settings
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable

ENDS = """
    SELECT job_id, state, history.reason, history.attempts
    FROM captcha_history history WHERE state NOT IN ('waiting', 'solving', 'posting')
        AND (SELECT check_name IS NULL FROM captcha_jobs WHERE job_id = history.job_id)
    UNION ALL SELECT job_id, 'rejected', reason, 0 FROM captcha_rejections
"""
ENDED_JOBS = "SELECT job_id, state FROM captcha_outcomes WHERE state NOT IN ('waiting', 'solving', 'posting')"


class ResumingReader:
    def __init__(self, conninfo):
        self.conninfo, self.seen, self.resumes = conninfo, [], 0

    @contextmanager
    def reading(self, pause=0.05):
        stopped = threading.Event()

        def read_until_stopped():
            while not stopped.wait(pause):
                with suppress(DatabaseUnavailable):
                    self.read_a_page()

        with ThreadPoolExecutor(1) as pool:
            thread = pool.submit(read_until_stopped)
            try:
                yield self
            finally:
                stopped.set()
            thread.result()

    def read_a_page(self):
        """Returns whether there is more."""
        after = self.seen[-1]["event_id"] if self.seen else 0
        with closing(Database(self.conninfo)) as database:
            page = operate(Pipeline(Settings(), database, "", None), {"action": "events", "after": after}, patience=1)
        self.seen += page["events"]
        self.resumes += 1
        return page["more"]

    def findings(self):
        """For each way in which events can be wrong, the jobs that show it. Call it once no worker runs."""
        while self.read_a_page():
            pass
        events = [event for event in self.seen if event["kind"] != "Check changed"]
        with psycopg.connect(self.conninfo) as connection:
            ends, ended_jobs = Counter(connection.execute(ENDS)), connection.execute(ENDED_JOBS).fetchall()
        told = Counter(
            (event["job_id"], event.get("state", "rejected"), event["reason"], event.get("attempts", 0))
            for event in events
        )
        last_told = {event["job_id"]: event["state"] for event in events if event["kind"] == "Job ended"}
        return {
            "ends with no event at the reader": {str(end[0]) for end in ends - told},
            "events repeated or invented": {str(end[0]) for end in told - ends},
            "last events that differ from the job": {job for job, state in ended_jobs if last_told.get(job) != state},
        }
