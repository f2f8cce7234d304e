"""The processes that are measured beside `run`: `python -m tests.bench.contenders NAME JOBS ARGUMENT`."""

import json
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import captchaai.client
import requests

from captcha_pipeline.config import load_settings
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_hosts.local.resources import open_database
from tests.bench.scene import LONGEST_PART, PARKED_FIRST
from tests.support.local_queue import LocalQueue, local_workers


def lambda_shape(bodies, settings, key, conninfo):
    """As many handlers as threads, each busy until its post has been recorded. Runs until it is ended.

    The first jobs arrive during a pause, so from then on every wake is behind all the other messages.
    """
    queue = LocalQueue(settings.timing.visibility_timeout)
    with open_database(conninfo) as database:
        pipeline = Pipeline(settings, database, key, send_wakes=queue.send)
        with local_workers(pipeline, queue, settings.provider.threads):
            operate(pipeline, {"action": "pause"})
            queue.send(bodies[:PARKED_FIRST])
            while not queue.is_empty:
                time.sleep(0.05)
            operate(Pipeline(settings, database, key, send_wakes=None), {"action": "resume"})
            queue.send(bodies[PARKED_FIRST:])
            time.sleep(LONGEST_PART)


def vendor_sdk(bodies, settings, key, speed):
    """What a user would write: a pool of `threads` threads, which tries a failed solve again."""
    captchaai.client.time = SimpleNamespace(sleep=lambda seconds: time.sleep(seconds / float(speed)))
    solver = captchaai.CaptchaAI(key, base_url=settings.provider.base_url)

    def submit(job):
        with requests.Session() as session:
            csrf_token = re.search(r'name="csrf_token" value="(\w+)"', session.get(job["pageurl"]).text)[1]
            for _ in range(20):
                try:
                    token = solver.recaptcha_v2(job["sitekey"], job["pageurl"]).solution
                except captchaai.exceptions.CaptchaAIError:
                    continue
                session.post(
                    job["submit_url"], {**job["fields"], "csrf_token": csrf_token, "g-recaptcha-response": token}
                )
                return

    with ThreadPoolExecutor(settings.provider.threads) as pool:
        list(pool.map(submit, map(json.loads, bodies)))


if __name__ == "__main__":
    name, jobs, argument = sys.argv[1:]
    contender = {"lambda": lambda_shape, "sdk": vendor_sdk}[name]
    contender(Path(jobs).read_text().splitlines(), load_settings(), os.environ["CAPTCHAAI_API_KEY"], argument)
