"""The pipeline between a simulated provider and site, on real Postgres, with time compressed."""

import json
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from captcha_pipeline.config import Settings
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import apply_migrations
from captcha_pipeline_hosts.local.resources import handler_count, sweeping
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.support.local_queue import LocalQueue, local_workers

# Waits are short. Limits are long, so that a busy machine does not trip them; a test of a limit lowers it.
TIMING = {
    "first_wait": 0.01,
    "poll_interval": 0.02,
    "solve_deadline": 20,
    "http_timeout": 5,
    "retry_delay": 0.05,
    "visibility_timeout": 50,
    "task_lifetime": 60,
    "sweep_interval": 0.05,
}


def settings_table(provider, site, /, **tables):
    """pipeline.toml as a dict. Each keyword updates that table; `target` updates [targets.site]."""
    table = {
        "provider": {"base_url": provider.url, "threads": provider.threads, "submits_per_second": 1000},
        "timing": dict(TIMING),
        "targets": {"site": site.target(**tables.pop("target", {}))},
    }
    return table | {name: table.get(name, {}) | values for name, values in tables.items()}


def to_toml(table):
    def value(item):
        if isinstance(item, dict):
            return "{ " + ", ".join(f"{json.dumps(key)} = {value(inner)}" for key, inner in item.items()) + " }"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item)

    return "".join(f"{name} = {value(item)}\n" for name, item in table.items())


class Rig(Listener):
    """Drive it a message at a time with `deliver` and `wakes`, or through a queue with `run` or `running`."""

    def __init__(self, conninfo, provider, site, tables):
        self.conninfo, self.provider, self.site = conninfo, provider, site
        self.table = settings_table(provider, site, **tables)
        self.settings = Settings.model_validate(self.table)
        self.key = provider.key
        self.queue = None
        self.wakes = []  # every wake sent, as a body
        self.changes = []
        self.attempts = []
        self.exits = ExitStack()
        self._message_numbers = count(1)

    def job_changed(self, change):
        self.changes.append(change)

    def attempt_ended(self, report):
        self.attempts.append(report)

    def send_wakes(self, bodies):
        self.wakes += bodies
        if self.queue:
            self.queue.send_wakes(bodies)

    def new_pipeline(self, settings=None):
        """Another worker: it shares only the database."""
        database = Database(self.conninfo, 3)
        self.exits.callback(database.close)
        apply_migrations(database)
        return Pipeline(settings or self.settings, database, self.key, lambda bodies: self.send_wakes(bodies), self)

    @cached_property
    def pipeline(self):
        return self.new_pipeline()

    def deliver(self, job, message_id=None, **delivery):
        """`job` is a dict, or a body such as one of `wakes`."""
        body = json.dumps(job) if isinstance(job, dict) else job
        return self.pipeline.process(Delivery(message_id or f"m{next(self._message_numbers)}", body, **delivery))

    @contextmanager
    def running(self, jobs=(), workers=2):
        """Separate pipelines behind one queue, with a sweeper. Blocked requests are released on the way out."""
        self.queue = LocalQueue(self.settings.timing.visibility_timeout)
        self.send(jobs)
        with ExitStack() as stack:
            stack.enter_context(sweeping(self.pipeline))
            for pipeline in [self.pipeline, *(self.new_pipeline() for _ in range(workers - 1))]:
                stack.enter_context(local_workers(pipeline, self.queue, -(-handler_count(self.settings) // workers)))
            yield self

    def send(self, jobs):
        self.queue.send([json.dumps(job) for job in jobs])

    def run(self, *jobs):
        """Runs the jobs to their ends, and returns their rows; for one job, its row."""
        with self.running(jobs):
            self.wait_until_idle()
        rows = [self.job(job["job_id"]) for job in jobs]
        return rows[0] if len(rows) == 1 else rows

    def wait_until_idle(self):
        self.wait_for(
            lambda: (
                self.queue.is_empty
                and not self.sql("SELECT 1 FROM captcha_jobs WHERE state IN ('waiting', 'solving', 'posting') LIMIT 1")
                and self.queue.is_empty
            )
        )

    def wait_for(self, predicate, timeout=60):
        self.site.wait_for(predicate, timeout)

    def operate(self, action, **arguments):
        return operate(self.pipeline, {"action": action, **arguments})

    def sql(self, statement, *parameters):
        try:
            cursor = self._connection.execute(statement, parameters or None)
        except psycopg.OperationalError:  # a test cut the connections
            self.__dict__.pop("_connection", None)
            cursor = self._connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None

    @cached_property
    def _connection(self):
        connection = psycopg.connect(self.conninfo, autocommit=True, row_factory=namedtuple_row)
        self.exits.callback(connection.close)
        return connection

    def job(self, job_id):
        return next(iter(self.sql("SELECT * FROM captcha_jobs WHERE job_id = %s", job_id)), None)

    def results(self):
        return self.sql("SELECT * FROM captcha_results ORDER BY job_id")

    def reasons(self, job_id):
        return [change.reason for change in self.changes if change.job_id == job_id]

    def pass_time(self, seconds):
        """Moves every stored time back, which to the pipeline is the same as waiting."""
        columns = self.sql(
            """SELECT relname, array_agg(attname::text) FROM pg_class JOIN pg_attribute ON attrelid = oid
               WHERE relname ~ '^captcha' AND relkind = 'r' AND atttypid = 'timestamptz'::regtype GROUP BY relname"""
        )
        shift = "{0} = CASE WHEN {0} < '9000-01-01' THEN {0} - interval '{1} s' ELSE {0} END"
        updates = [
            f"UPDATE {table} SET {', '.join(shift.format(name, seconds) for name in names)}" for table, names in columns
        ]
        self.sql(";".join(updates))


@pytest.fixture
def make_rig(request):
    """`make_rig(timing={...}, target={...}, simulate={...})`; `simulate` holds SimulatedProvider's options."""
    with ExitStack() as stack:

        def make(*, conninfo=None, simulate=None, site=None, **tables):
            provider = stack.enter_context(SimulatedProvider(**(simulate or {})))
            simulated_site = stack.enter_context(SimulatedSite(provider, **(site or {})))
            rig = Rig(conninfo or request.getfixturevalue("migrated_conninfo"), provider, simulated_site, tables)
            stack.enter_context(rig.exits)
            # Its database was asked for after this fixture, and would else be dropped while its workers still run.
            request.node.addfinalizer(stack.close)
            return rig

        yield make


@pytest.fixture
def rig(make_rig):
    return make_rig()
