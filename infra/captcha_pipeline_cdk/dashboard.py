"""One page that shows whether the pipeline is well, and if not, why."""

from collections.abc import Iterator

from aws_cdk import Aws, Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from constructs import Construct

from captcha_pipeline_cdk.alarms import Alarms
from captcha_pipeline_cdk.functions import Functions
from captcha_pipeline_cdk.metrics import Metrics
from captcha_pipeline_cdk.plan import Plan
from captcha_pipeline_cdk.queues import Queues

_ALARMS_PER_WIDGET = 100  # CloudWatch's limit
_FAILURES = [
    'filter message in ["message rejected", "event set aside"]'
    ' or (message = "job changed" and state in ["failed", "unknown"])',
    "fields @timestamp, job_id, message_id, state, reason, detail, target",
    "sort @timestamp desc",
    "limit 50",
]
_REASONS = [
    'filter message = "job changed" and state in ["waiting", "failed", "unknown"]',
    "stats count(*) as times by reason, state, target",
    "sort times desc",
]


class Dashboard(Construct):
    def __init__(
        self, scope: Construct, plan: Plan, metrics: Metrics, queues: Queues, functions: Functions, alarms: Alarms
    ) -> None:
        super().__init__(scope, "Dashboard")
        backlog = queues.jobs.metric_approximate_number_of_messages_visible(label="In the queue")
        dead = queues.dead_letters.metric_approximate_number_of_messages_visible(label="Dead letters")
        gauges = [
            metrics.of(name) for name in ("Paused", "HeldTargets", "WaitingJobs", "UnknownJobs", "UnknownSubmits")
        ]
        worker = functions.worker.function
        logs = [functions.worker.logs.log_group_name, functions.sweeper.logs.log_group_name]
        rows: list[list[cloudwatch.IWidget]] = [
            [cloudwatch.AlarmStatusWidget(title="Alarms", alarms=alarms.of_pipeline, width=24, height=4)],
            [cloudwatch.SingleValueWidget(title="Now", metrics=[backlog, dead, *gauges], width=24, height=3)],
            *_check_rows(metrics, alarms),
            [
                cloudwatch.LogQueryWidget(
                    title="Recent failures", log_group_names=logs, query_lines=_FAILURES, width=16
                ),
                cloudwatch.LogQueryWidget(title="Reasons", log_group_names=logs, query_lines=_REASONS, width=8),
            ],
            [
                _graph("Attempts by outcome and type", metrics.by("type,outcome", "JobDuration", "SampleCount")),
                _graph("Job duration by outcome and type, p95", metrics.by("type,outcome", "JobDuration", "p95")),
                _graph("Solve time by type, p95", metrics.by("type", "SolveTime", "p95")),
            ],
            [
                _graph("Slots in use", metrics.of("SlotsInUse"), limit=plan.settings.provider.threads),
                _graph("Active jobs by type", metrics.by("type", "Active", "Maximum")),
                _graph("Waiting jobs by type", metrics.by("type", "Waiting", "Maximum")),
            ],
            [
                _graph("Backlog", backlog, metrics.of("WaitingJobs"), dead),
                _graph(
                    "Longest wait",
                    queues.jobs.metric_approximate_age_of_oldest_message(label="In the queue"),
                    metrics.of("OldestWaitingAge"),
                    metrics.of("OldestUnpublishedEventAge"),
                    limit=plan.settings.aws.alarm_wait_minutes * 60,
                ),
                _graph("Rejected by a full compartment", metrics.by("type", "Rejected", "Maximum")),
            ],
            [
                _graph("Share of transient failures", metrics.of("TransientFailure", "Average")),
                _graph("Attempt duration, p95", metrics.of("AttemptDuration", "p95"), limit=plan.visibility_timeout),
                _graph(
                    "Worker trouble",
                    worker.metric_errors(),
                    worker.metric_throttles(),
                    metrics.of("DatabaseUnreachable", "Sum"),
                    metrics.of("DatabaseSecretUnreadable", "Sum"),
                    metrics.of("KeyUnreadable"),
                ),
            ],
        ]
        # Dashboards belong to the account, not to a region.
        name = f"{plan.name}-{Aws.REGION}"
        cloudwatch.Dashboard(self, "Default", dashboard_name=name, default_interval=Duration.hours(3), widgets=rows)
        self.url = f"https://console.aws.amazon.com/cloudwatch/home?region={Aws.REGION}#dashboards/dashboard/{name}"


def _check_rows(metrics: Metrics, alarms: Alarms) -> Iterator[list[cloudwatch.IWidget]]:
    if not alarms.of_checks:
        return
    for start in range(0, len(alarms.of_checks), _ALARMS_PER_WIDGET):
        shown = alarms.of_checks[start : start + _ALARMS_PER_WIDGET]
        title = "Checks, continued" if start else "Checks"
        yield [cloudwatch.AlarmStatusWidget(title=title, alarms=shown, width=24, height=2 + len(shown) // 6)]
    yield [
        _graph("Checks: down", metrics.by("check", "CheckDown", "Maximum")),
        _graph("Checks: page time", metrics.by("check", "CheckPageTime", "Average")),
        _graph("Checks: post time", metrics.by("check", "CheckPostTime", "Average")),
        _graph("Checks: solve time", metrics.by("check", "CheckSolveTime", "Average")),
    ]


def _graph(title: str, *lines: cloudwatch.IMetric, limit: float | None = None) -> cloudwatch.GraphWidget:
    return cloudwatch.GraphWidget(
        title=title,
        left=list(lines),
        left_y_axis=cloudwatch.YAxisProps(min=0),
        left_annotations=[cloudwatch.HorizontalAnnotation(value=limit, label="Limit")] if limit else None,
        width=8,
    )
