"""CloudWatch metrics, as embedded-format log lines. Each name and set of dimensions is billed, so there are few."""

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from captcha_pipeline.model.listener import AttemptReport, Listener
from captcha_pipeline.store.reports import Gauges

NAMESPACE = "CaptchaPipeline"
_IN_SECONDS = ("Duration", "Time", "Age")  # how such a metric's name ends


class MetricsListener(Listener):
    def attempt_ended(self, report: AttemptReport) -> None:
        publish({"JobDuration": report.seconds}, type=report.type, outcome=report.outcome)
        if report.outcome != "parked":  # a wait says nothing about speed or health
            publish({"AttemptDuration": report.seconds, "TransientFailure": report.transient})
        if report.solve_seconds is not None:
            publish({"SolveTime": report.solve_seconds}, type=report.type)

    def database_unreachable(self) -> None:
        publish({"DatabaseUnreachable": 1})


def publish_gauges(gauges: Gauges) -> None:
    publish(
        {
            "SlotsInUse": gauges.slots_in_use,
            "WaitingJobs": gauges.waiting_jobs,
            "OldestWaitingAge": gauges.oldest_unplanned_wait_seconds,
            "UnknownJobs": gauges.unknown_jobs,
            "UnknownSubmits": gauges.unknown_submits,
            "Paused": gauges.paused_until_resumed,
            "HeldTargets": len(gauges.held_targets),
            "KeyUnreadable": gauges.key_unreadable,
        }
    )
    for name, counts in gauges.types.items():
        publish({"Active": counts.active, "Waiting": counts.waiting, "Rejected": counts.rejected}, type=name)


def publish(values: dict[str, float], **dimensions: str) -> None:
    """Powertools adds the dimension `service`, from POWERTOOLS_SERVICE_NAME."""
    metrics = EphemeralMetrics(namespace=NAMESPACE)
    for name, text in dimensions.items():
        metrics.add_dimension(name, str(text))
    for name, value in values.items():
        metrics.add_metric(name, MetricUnit.Seconds if name.endswith(_IN_SECONDS) else MetricUnit.Count, float(value))
    metrics.flush_metrics()
