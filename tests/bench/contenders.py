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
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.local.hosting import open_database
from captcha_pipeline_cli.local.queue import LocalQueue
from captcha_pipeline_cli.local.workers import local_workers


def lambda_shape(bodies, settings, key, conninfo):
    """As many handlers as threads, each busy until its post has been recorded."""
    queue = LocalQueue(settings.timing.visibility_timeout)
    queue.send(bodies)
    with open_database(conninfo) as database:
        pipeline = Pipeline(settings, database, key, queue.send_wakes)
        with local_workers(pipeline, queue, settings.provider.threads):
            while not queue.is_empty:
                time.sleep(0.5)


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
