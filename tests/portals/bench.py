"""A worker's peak memory with five jobs of 25 MB in flight: `python -m tests.portals.bench`. Linux only.

The worker is a process of its own, with the Lambda functions' imports. The portal answers no post until it has all
five, so all five bodies exist at once. Several rounds show whether memory is given back.
"""

import json
import logging
import multiprocessing
import os
import random
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

import boto3

import tests.conftest  # noqa: F401  (keeps the AWS clients on loopback)
from captcha_pipeline import Database, Delivery, Pipeline, Settings, apply_migrations
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline_functions import worker  # noqa: F401
from captcha_pipeline_functions.attachments import Bucket
from captcha_pipeline_hosts.local.postgres import LocalPostgres
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.portals.portal import PASSWORD, SimulatedPortal
from tests.support.aws import moto_server
from tests.support.rig import settings_table

JOBS, ROUNDS, LIMIT_MB = 5, 4, 512


def peak_mb():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def work(pipe, endpoint, table, conninfo, key, files):
    logging.disable()
    os.environ["AWS_ENDPOINT_URL"] = endpoint
    database = Database(conninfo, JOBS)
    apply_migrations(database)
    pipeline = Pipeline(Settings.model_validate(table), database, key, None, passwords=lambda _: PASSWORD, files=files)
    pipe.send(peak_mb())
    with ThreadPoolExecutor(JOBS) as pool:
        while jobs := pipe.recv():
            list(pool.map(pipeline.process, [Delivery(job["job_id"], json.dumps(job)) for job in jobs]))
            pipe.send(peak_mb())


def measure(name, files, digests, endpoint, conninfo):
    processes = multiprocessing.get_context("spawn")
    with SimulatedProvider(threads=JOBS) as provider, SimulatedPortal(provider, steps=1) as portal:
        table = settings_table(provider, portal, timing={"http_timeout": 60, "visibility_timeout": 300})
        pipe, theirs = processes.Pipe()
        arguments = (theirs, endpoint, table, conninfo, provider.key, files)
        (process := processes.Process(target=work, args=arguments, daemon=True)).start()
        idle = pipe.recv()
        for number in range(1, ROUNDS + 1):
            hold = portal.hold("post", times=JOBS)
            pipe.send([portal.job(f"{name}-{number}-{path}", files={"report": path}) for path in digests])
            portal.wait_for(lambda number=number: len(portal.posts()) == number * JOBS, timeout=120)
            hold.release()
            peak = pipe.recv()
        pipe.send(None)
        process.join()
        arrived = sorted(file for filing in portal.filings() for file in filing.files["report"])
    assert arrived == sorted([*digests.items()] * ROUNDS), "not every file arrived whole"
    print(f"From a {name}: {peak} MB at the peak, {idle} MB before the first job")
    return peak


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["AWS_ENDPOINT_URL"] = endpoint = stack.enter_context(moto_server())
        postgres = LocalPostgres(folder / "postgres")
        postgres.start()
        stack.callback(postgres.stop, immediate=True)
        s3 = boto3.client("s3")
        s3.create_bucket(Bucket="attachments")
        digests = {}
        for number in range(JOBS):
            path, content = f"{number}.bin", random.Random(number).randbytes(MAX_ATTACHED_BYTES)
            (folder / path).write_bytes(content)
            s3.put_object(Bucket="attachments", Key=path, Body=content)
            digests[path] = sha256(content).hexdigest()
        sources = {"folder": Folder(folder), "bucket": Bucket("attachments")}
        peaks = [measure(name, files, digests, endpoint, postgres.conninfo) for name, files in sources.items()]
    return int(max(peaks) >= LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
