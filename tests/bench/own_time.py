"""The pipeline's own time for a job, and its round trips to the database."""

import json
import multiprocessing
from contextlib import contextmanager
from http.client import HTTPResponse
from operator import sub
from statistics import median
from unittest.mock import patch
from uuid import uuid4

import psycopg

from captcha_pipeline.config import Settings
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_hosts.local.resources import open_database
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.bench.scene import postgres, timed
from tests.support.rig import settings_table

ROUNDS = 500


def measure():
    """The solve is instant, so the only waits are those for the first byte of the simulators' four replies."""
    with _simulators() as (table, key, bodies), postgres() as server, open_database(server.conninfo) as database:
        wakes = []
        pipeline = Pipeline(Settings.model_validate(table), database, key, wakes.extend)

        def deliver(body):
            pipeline.process(Delivery(uuid4().hex, body))

        at_once, parked, *others = bodies
        whole, waited = zip(*(_timed_with_waits(deliver, body) for body in others), strict=True)
        yield "Own time per job, median ms", median(map(sub, whole, waited)), "<=", 20
        yield "    with the waits for the simulators' replies", median(whole)

        yield "Database round trips for a job that starts at once", _round_trips(deliver, at_once)
        operate(pipeline, {"action": "pause"})
        parking = _round_trips(deliver, parked)
        operate(pipeline, {"action": "resume"})
        yield "Database round trips for a job that is parked first", parking + _round_trips(deliver, wakes[-1])


@contextmanager
def _simulators():
    """In a process of their own. In this one, their turns at the interpreter's lock would count as ours."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_simulate, args=[theirs], daemon=True)
    process.start()
    theirs.close()
    with ours:
        yield ours.recv()
        ours.send("done")
        assert ours.recv() == ROUNDS + 2, "the site did not accept every job"
    process.join()


def _simulate(pipe):
    with SimulatedProvider() as provider, SimulatedSite(provider) as site:
        bodies = [json.dumps(site.job()) for _ in range(ROUNDS + 2)]
        pipe.send((settings_table(provider, site, timing={"first_wait": 0}), provider.key, bodies))
        pipe.recv()
        pipe.send(len(site.accepted()))


def _timed_with_waits(deliver, body):
    waits, read_status = [], HTTPResponse._read_status

    def wait_then_read(response):
        waits.append(timed(response.fp.peek))
        return read_status(response)

    with patch.object(HTTPResponse, "_read_status", wait_then_read):
        return timed(deliver, body), sum(waits)


def _round_trips(deliver, body):
    with patch.object(psycopg.Cursor, "execute", autospec=True, side_effect=psycopg.Cursor.execute) as execute:
        deliver(body)
    return execute.call_count
