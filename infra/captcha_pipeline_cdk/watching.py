"""What is watched for the pipeline as a whole. docs/runbook.md has an entry under each alarm's name."""

from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData

from captcha_pipeline_cdk.alarms import Alarms
from captcha_pipeline_cdk.database import Database
from captcha_pipeline_cdk.functions import Functions
from captcha_pipeline_cdk.metrics import Metrics
from captcha_pipeline_cdk.plan import Plan
from captcha_pipeline_cdk.queues import Queues

FIVE_MINUTES = 300
QUARTER_HOUR = 900


def watch_pipeline(
    alarms: Alarms, plan: Plan, metrics: Metrics, queues: Queues, functions: Functions, database: Database | None
) -> None:
    wait_minutes = plan.settings.aws.alarm_wait_minutes
    _watch_queues(alarms, queues, wait_minutes)
    _watch_gauges(alarms, metrics, wait_minutes)
    _watch_worker(alarms, metrics, functions, plan.visibility_timeout)
    if database:
        alarms.add(
            "DatabaseStorage",
            database.instance.metric_free_storage_space(statistic="Minimum"),
            "The database has under 1 GiB free, and may have stopped growing.",
            "raise its storage limit in the RDS console.",
            threshold=2**30,
            comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
        )


def _watch_queues(alarms: Alarms, queues: Queues, wait_minutes: int) -> None:
    alarms.add(
        "DeadLetters",
        queues.dead_letters.metric_approximate_number_of_messages_visible(),
        "Jobs have failed, and their messages are in the dead-letter queue.",
        "run `captcha-pipeline dlq` for each cause and its remedy, or read the reasons on the dashboard.",
    )
    alarms.add(
        "OldMessages",
        queues.jobs.metric_approximate_age_of_oldest_message(),
        f"A message has been in the queue for over {wait_minutes} minutes.",
        "check that the worker's SQS trigger is enabled, and whether the backlog is shrinking.",
        threshold=wait_minutes * 60,
    )


def _watch_gauges(alarms: Alarms, metrics: Metrics, wait_minutes: int) -> None:
    # A missed sweep must not clear these, so they keep their state while there is no data.
    alarms.add(
        "Paused",
        metrics.of("Paused"),
        "The pipeline is paused, and jobs are waiting.",
        'run the admin function with {"action": "status"} for the reason; set the key or fix it, and resume.',
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "UnknownJobs",
        metrics.of("UnknownJobs"),
        "A target may have accepted a post that it did not confirm.",
        "list the unknown jobs with the admin function, look for each at its target, and resolve it.",
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "HeldTargets",
        metrics.of("HeldTargets"),
        "A target is held, and its jobs wait until a person lifts the hold.",
        'run the admin function with {"action": "status"} for the cause; fix it, and resume that target.',
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "KeyUnreadable",
        metrics.of("KeyUnreadable"),
        "The functions cannot read the provider's key from its secret, and jobs are waiting.",
        'run the admin function with {"action": "status"} for the error; fix the secret or the access to it.',
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "UnpublishedEvents",
        metrics.of("OldestUnpublishedEventAge"),
        "An event has waited over 15 minutes to be put on the bus, so subscribers are not hearing of outcomes.",
        "read the sweeper's log for EventBridge's error; the events are sent once that is fixed.",
        threshold=QUARTER_HOUR,
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "OldWaitingJobs",
        metrics.of("OldestWaitingAge"),
        f"A job has been waiting to start for over {wait_minutes} minutes.",
        'run the admin function with {"action": "status"} to see what holds it back.',
        threshold=wait_minutes * 60,
        missing=TreatMissingData.IGNORE,
    )
    alarms.add(
        "SweeperSilent",
        metrics.of("SlotsInUse", "SampleCount"),
        "The sweeper has missed five sweeps, so waiting jobs may not be woken.",
        "read the sweeper's log, and check that its schedule is enabled and the database is up.",
        threshold=1,
        comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
        periods=5,
        missing=TreatMissingData.BREACHING,
    )


def _watch_worker(alarms: Alarms, metrics: Metrics, functions: Functions, visibility_timeout: int) -> None:
    alarms.add(
        "WorkerErrors",
        functions.worker.function.metric_errors(),
        "The worker crashed, timed out or ran out of memory.",
        "read the worker's log around the time of the alarm.",
    )
    alarms.add(
        "WorkerThrottles",
        functions.worker.function.metric_throttles(),
        "Lambda keeps refusing to start workers, which uses up the messages' receives.",
        "compare the account's concurrency quota and the worker's reservation with provider.threads.",
        periods=2,
    )
    alarms.add(
        "DatabaseUnreachable",
        metrics.of("DatabaseUnreachable", "Sum", FIVE_MINUTES),
        "Workers cannot reach Postgres, so nothing is being solved or posted.",
        "check the database's status and its secret; messages return by themselves once it is back.",
    )
    alarms.add(
        "DatabaseSecretUnreadable",
        metrics.of("DatabaseSecretUnreadable", "Sum", FIVE_MINUTES),
        "The functions cannot read the database's login from its secret, so they cannot connect.",
        "read the sweeper's log for the error; fix the secret or the access to it.",
    )
    alarms.add(
        "TransientFailures",
        metrics.of("TransientFailure", "Average", FIVE_MINUTES),
        "For 15 minutes, over a quarter of attempts have failed.",
        "read their reasons on the dashboard, and pause if they would use up the jobs' attempts.",
        threshold=0.25,
        periods=3,  # so that one unlucky job on a quiet stack does not ring it
    )
    alarms.add(
        "SlowAttempts",
        metrics.of("AttemptDuration", "p95", QUARTER_HOUR),
        "The slowest attempts take over three quarters of the visibility timeout.",
        "compare solve time with attempt duration on the dashboard, to see whether provider or target is slow.",
        threshold=0.75 * visibility_timeout,
    )
