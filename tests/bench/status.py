"""`status`, and the checks' history, beside a long past."""

from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from statistics import median

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.operations.check_history import CheckHistory
from captcha_pipeline.operations.check_queries import ListChecks
from captcha_pipeline.operations.status import Status
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import apply_migrations
from tests.bench.filling import fill_checks, fill_jobs
from tests.bench.scene import postgres, timed

SITES = {f"site{number}": f"https://site{number}.example.test" for number in range(10)}
SETTINGS = {
    "targets": {
        name: {"origins": [origin], "authorization": "Ours", "success": {"text": "Thank you"}}
        for name, origin in SITES.items()
    },
    "checks": {
        f"{name}-form{number}": {"every": "15m", "pageurl": f"{origin}/form{number}"}
        for name, origin in SITES.items()
        for number in range(5)
    },
}


def measure(days=90, jobs=1_000_000, rounds=100):
    """The two databases take turns, so that a slow moment of the machine falls on both."""
    with ExitStack() as stack:
        (_, bare), (conninfo, full) = (stack.enter_context(_with_history(length)) for length in (0, days))
        pairs = [(timed(_perform, bare, Status()), timed(_perform, full, Status())) for _ in range(rounds)]
        without, beside = (median(times) for times in zip(*pairs, strict=True))
        yield "status with 50 checks and no runs, median ms", without
        yield f"status beside {days} days of their runs, every 15 minutes, median ms", beside
        yield "The second against the first", beside / without, "<=", 1.2

        fill_jobs(conninfo, jobs, SITES)
        assert sum(_perform(full, Status()).states.values()) == jobs
        yield f"status beside those runs and {jobs:,} jobs, median ms", _median(full, Status()), "<=", 100
        yield "The list of checks, median ms", _median(full, ListChecks()), "<=", 150
        now = datetime.now(UTC)
        for length in (1, 7, 29, 90):
            history = CheckHistory(since=now - timedelta(days=length), until=now - timedelta(minutes=7))
            yield f"The history of all 50 over {length} d, median ms", _median(full, history), "<=", 150
        one = CheckHistory(name="site0-form0", since=now - timedelta(days=90), buckets=200, runs=100)
        yield "The history of one over 90 d, with 100 runs, median ms", _median(full, one), "<=", 150


@contextmanager
def _with_history(days):
    settings = Settings.model_validate(SETTINGS)
    with postgres() as server, closing(Database(server.conninfo)) as database:
        apply_migrations(database)
        fill_checks(server.conninfo, settings, days)
        yield server.conninfo, Pipeline(settings, database, "", None)


def _perform(pipeline, operation):
    return operation.perform(pipeline, Deadline.after(30))


def _median(pipeline, operation):
    return median(timed(_perform, pipeline, operation) for _ in range(9))
