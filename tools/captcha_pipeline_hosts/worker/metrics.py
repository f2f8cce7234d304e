"""A worker's Prometheus metrics. The gauges are read from Postgres at each scrape, so every worker gives the same."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.incidents import Blame
from captcha_pipeline.model.listener import AttemptReport
from captcha_pipeline.operations.status import PipelineStatus, Status
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules import check_health
from captcha_pipeline.store import DatabaseUnavailable, check_standings, incidents
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline_hosts.local.pullers import Pullers

_PREFIX = "captcha_pipeline"
_BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180)
_PATIENCE = 3  # seconds with Postgres; Prometheus waits for ten


class MeasuredPullers(Pullers):
    """Also times this worker's own attempts."""

    def __init__(self) -> None:
        super().__init__()
        self.registry = CollectorRegistry()
        self._attempts = self._histogram("attempt_seconds", "This worker's attempts at jobs.", "type", "outcome")
        self._solves = self._histogram("solve_seconds", "This worker's solves for jobs.", "type")

    def attempt_ended(self, report: AttemptReport) -> None:
        super().attempt_ended(report)
        self._attempts.labels(report.type, report.outcome).observe(report.seconds)
        if report.solve_seconds is not None:
            self._solves.labels(report.type).observe(report.solve_seconds)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, namespace=_PREFIX, buckets=_BUCKETS, registry=self.registry)


@contextmanager
def serving_metrics(pipeline: Pipeline, registry: CollectorRegistry, host: str, port: int) -> Iterator[int]:
    """Yields the port, which is a free one if 0 was given."""
    registry.register(_Gauges(pipeline))
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise UserError(f"Cannot serve metrics on {host}, port {port}: {error.strerror}.") from None
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()


class _Gauges(Collector):
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def collect(self) -> list[GaugeMetricFamily]:
        deadline = Deadline.after(_PATIENCE)
        try:
            gauges = [*_of_jobs(Status().perform(self._pipeline, deadline))]
            gauges += self._pipeline.store.run(deadline, lambda tx: list(_of_checks(tx)))
        except DatabaseUnavailable:
            gauges = []
        return [_gauge("database_up", "Whether Postgres answered.", (), {(): bool(gauges)}), *gauges]


def _of_jobs(status: PipelineStatus) -> Iterator[GaugeMetricFamily]:
    targets = status.targets.items()
    jobs = {(name, state): count for name, target in targets for state, count in target.states.items()}
    yield _gauge("jobs", "Jobs in each state.", ("target", "state"), jobs)
    waits = {(name,): target.oldest_waiting_seconds for name, target in targets}
    yield _gauge("oldest_waiting_seconds", "The age of the oldest waiting job.", ("target",), waits)
    yield _gauge("threads", "The plan's threads.", (), {(): status.threads or 0})
    yield _gauge("threads_in_use", "The threads that tasks hold.", (), {(): status.slots_in_use})
    stops = {(gate.target or "", gate.reason): 1 for gate in status.gates}
    yield _gauge("stopped", "A pause, hold or breaker. No target means all.", ("target", "reason"), stops)


def _of_checks(tx: Transaction) -> Iterator[GaugeMetricFamily]:
    standings = check_standings.read(tx, tx.settings.checks)
    statuses = {(one.name, status): one.status is status for one in standings for status in check_health.Status}
    yield _gauge("check_status", "1 for the status that the check has.", ("check", "status"), statuses)
    passes = {(one.name,): one.health.passed_at.timestamp() for one in standings if one.health.passed_at}
    yield _gauge("check_last_pass_timestamp_seconds", "When the check last passed.", ("check",), passes)
    seconds: dict[tuple[str, str], float] = {}
    for name, runs in check_standings.recent_runs(tx, standings, 2).items():
        if run := next((run for run in runs if run.result), None):
            steps = {"page": run.page_seconds, "solve": run.solve_seconds, "post": run.post_seconds}
            seconds |= {(name, step): taken for step, taken in steps.items() if taken is not None}
    yield _gauge("check_seconds", "The steps of the check's latest run.", ("check", "step"), seconds)
    blames = [row["blame"] for row in incidents.for_alarms(tx) if row["is_open"]]
    yield _gauge("incidents_open", "Open incidents.", ("cause",), {(blame,): blames.count(blame) for blame in Blame})


def _gauge(name: str, meaning: str, labels: tuple[str, ...], values: Mapping[Any, float]) -> GaugeMetricFamily:
    """The keys of `values` are tuples, with a text for each label."""
    gauge = GaugeMetricFamily(f"{_PREFIX}_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        gauge.add_metric([str(text) for text in label_values], value)
    return gauge
