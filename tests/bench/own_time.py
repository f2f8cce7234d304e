"""What one job costs, beside the release: processor time, and round trips to the database."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import psycopg

from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.bench.release import both
from tests.bench.scene import postgres
from tests.support.database_relay import relay
from tests.support.rig import settings_table

PAIRS = 15
JOBS = 10  # in each half of a pair
PAGE_BYTES = 50_000
SHAPES = {"a page of 50 kB": ("page",), "a page and a confirmation of 50 kB": ("page", "post")}
ROW = (
    '<div class="row"><a href="/items/{0}?a=1&amp;b=2">Item {0}</a> <span class="note">with a few words</span></div>\n'
)


class LargePages(SimulatedSite):
    """Pads the replies of `endpoints` to 50 kB with ordinary markup."""

    endpoints = ("page", "post")
    _rows = "".join(map(ROW.format, range(PAGE_BYTES // len(ROW.format(100)))))

    def _respond(self, request):
        response = super()._respond(request)
        return replace(response, body=response.body + self._rows) if request.endpoint in self.endpoints else response


def processor_time():
    """The solve is instant. The two take turns, so that a slow moment of the machine falls on both."""
    with ExitStack() as stack:
        provider = stack.enter_context(SimulatedProvider())
        site = stack.enter_context(LargePages(provider))
        workers = []
        for code in both():
            conninfo = stack.enter_context(postgres()).conninfo
            driver = stack.enter_context(code.driver(table=_table(site), conninfo=conninfo, key=provider.key))
            driver.call("process", bodies=_bodies(site, JOBS))
            workers.append((driver, _backend(conninfo)))
        for shape, site.endpoints in SHAPES.items():
            pairs = [[_milliseconds(*worker, site) for worker in workers] for _ in range(PAIRS)]
            yield from _figures(f"Processor time per job, {shape}", pairs, 0, "<=", 0.5)
        yield from _figures("Postgres's processor time per job", pairs, 1)
        assert len(site.accepted()) == 2 * (len(SHAPES) * PAIRS + 1) * JOBS


def _figures(name, pairs, column, *target):
    times = [(ours[column], theirs[column]) for ours, theirs in pairs]
    yield f"{name}, median ms", median(ours for ours, _ in times)
    yield "    the release's", median(theirs for _, theirs in times)
    yield "    against the release's, pair by pair", median(ours / theirs for ours, theirs in times), *target


def round_trips():
    """Counted on the wire."""
    with SimulatedProvider() as provider, SimulatedSite(provider) as site:
        ours, theirs = (_round_trips(code, site, provider.key) for code in both())
    yield "Database round trips for a job whose message starts it", ours[0], "<=", 8
    yield "    the release's", theirs[0]
    yield "Database round trips for a job that a worker takes from the backlog", ours[1], "<=", 8
    yield "    the release's", theirs[1]


def _round_trips(code, site, key):
    with postgres() as server, relay(server.conninfo) as wire:

        def counted(driver, command, **arguments):
            before = wire.round_trips
            driver.call(command, **arguments)
            return wire.round_trips - before

        with code.driver(table=_table(site), conninfo=wire.conninfo, key=key) as driver:
            at_once = counted(driver, "process", bodies=_bodies(site, 1))
        with code.driver(table=_table(site), conninfo=wire.conninfo, key=key, pulls=True) as driver:
            driver.call("take_in", bodies=_bodies(site, 1))
            return at_once, counted(driver, "run_next")


def _table(site):
    return settings_table(site._provider, site, timing={"first_wait": 0})


def _bodies(site, count):
    return [json.dumps(site.job()) for _ in range(count)]


def _backend(conninfo):
    with psycopg.connect(conninfo) as connection:
        [(pid,)] = connection.execute("SELECT pid FROM pg_stat_activity WHERE application_name = 'captcha-pipeline'")
    return pid


def _milliseconds(driver, backend, site):
    """For each job: the worker's, and its Postgres backend's."""

    def backend_seconds():
        return int(Path(f"/proc/{backend}/schedstat").read_text().split()[0]) / 1e9

    before = backend_seconds()
    seconds = driver.call("process", bodies=_bodies(site, JOBS))
    return seconds / JOBS * 1000, (backend_seconds() - before) / JOBS * 1000
