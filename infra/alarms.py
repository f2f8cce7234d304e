"""The alarms and their topic. docs/runbook.md has an entry under each alarm's name."""

from aws_cdk import ArnFormat, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct

from infra.database import Database
from infra.functions import Functions
from infra.metrics import Metrics
from infra.plan import Plan
from infra.queues import Queues

FIVE_MINUTES = 300
QUARTER_HOUR = 900


class Alarms(Construct):
    def __init__(
        self,
        scope: Construct,
        plan: Plan,
        metrics: Metrics,
        queues: Queues,
        functions: Functions,
        database: Database | None,
    ) -> None:
        super().__init__(scope, "Alarms")
        aws = plan.settings.aws
        self._prefix = aws.stack_name
        self.all: list[cloudwatch.IAlarm] = []
        self.topic = self._create_topic(aws.alarm_email)
        self._watch_queues(queues, aws.alarm_wait_minutes)
        self._watch_gauges(metrics, aws.alarm_wait_minutes)
        self._watch_worker(metrics, functions, plan.visibility_timeout)
        if database:
            self._add(
                "DatabaseStorage",
                database.instance.metric_free_storage_space(statistic="Minimum"),
                "The database has under 1 GiB free, and may have stopped growing.",
                "raise its storage limit in the RDS console.",
                threshold=2**30,
                comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
            )

    def _create_topic(self, email: str | None) -> sns.Topic:
        stack = Stack.of(self)
        topic = sns.Topic(self, "Topic", enforce_ssl=True)
        # The TLS rule replaces the topic's default policy, which is what lets CloudWatch in.
        our_alarms = stack.format_arn(
            service="cloudwatch",
            resource="alarm",
            resource_name=f"{self._prefix}-*",
            arn_format=ArnFormat.COLON_RESOURCE_NAME,
        )
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"ArnLike": {"aws:SourceArn": our_alarms}},
            )
        )
        if email:
            topic.add_subscription(EmailSubscription(email))
        return topic

    def _watch_queues(self, queues: Queues, wait_minutes: int) -> None:
        self._add(
            "DeadLetters",
            queues.dead_letters.metric_approximate_number_of_messages_visible(),
            "Jobs have failed, and their messages are in the dead-letter queue.",
            "read the reasons on the dashboard, fix the cause, then start a DLQ redrive in the SQS console.",
        )
        self._add(
            "OldMessages",
            queues.jobs.metric_approximate_age_of_oldest_message(),
            f"A message has been in the queue for over {wait_minutes} minutes.",
            "check that the worker's SQS trigger is enabled, and whether the backlog is shrinking.",
            threshold=wait_minutes * 60,
        )

    def _watch_gauges(self, metrics: Metrics, wait_minutes: int) -> None:
        # A missed sweep must not clear these, so they keep their state while there is no data.
        self._add(
            "Paused",
            metrics.of("Paused"),
            "The pipeline is paused, and jobs are waiting.",
            'run the admin function with {"action": "status"} for the reason; set the key or fix it, and resume.',
            missing=TreatMissingData.IGNORE,
        )
        self._add(
            "UnknownJobs",
            metrics.of("UnknownJobs"),
            "A target may have accepted a post that it did not confirm.",
            "list the unknown jobs with the admin function, look for each at its target, and resolve it.",
            missing=TreatMissingData.IGNORE,
        )
        self._add(
            "OldWaitingJobs",
            metrics.of("OldestWaitingAge"),
            f"A job has been waiting to start for over {wait_minutes} minutes.",
            'run the admin function with {"action": "status"} to see what holds it back.',
            threshold=wait_minutes * 60,
            missing=TreatMissingData.IGNORE,
        )
        self._add(
            "SweeperSilent",
            metrics.of("SlotsInUse", "SampleCount"),
            "The sweeper has missed five sweeps, so waiting jobs may not be woken.",
            "read the sweeper's log, and check that its schedule is enabled and the database is up.",
            threshold=1,
            comparison=ComparisonOperator.LESS_THAN_THRESHOLD,
            periods=5,
            missing=TreatMissingData.BREACHING,
        )

    def _watch_worker(self, metrics: Metrics, functions: Functions, visibility_timeout: int) -> None:
        self._add(
            "WorkerErrors",
            functions.worker.function.metric_errors(),
            "The worker crashed, timed out or ran out of memory.",
            "read the worker's log around the time of the alarm.",
        )
        self._add(
            "WorkerThrottles",
            functions.worker.function.metric_throttles(),
            "Lambda keeps refusing to start workers, which uses up the messages' receives.",
            "compare the account's concurrency quota and the worker's reservation with provider.threads.",
            periods=2,
        )
        self._add(
            "DatabaseUnreachable",
            metrics.of("DatabaseUnreachable", "Sum", FIVE_MINUTES),
            "Workers cannot reach Postgres, so nothing is being solved or posted.",
            "check the database's status and its secret; messages return by themselves once it is back.",
        )
        self._add(
            "TransientFailures",
            metrics.of("TransientFailure", "Average", FIVE_MINUTES),
            "For 15 minutes, over a quarter of attempts have failed.",
            "read their reasons on the dashboard, and pause if they would use up the jobs' attempts.",
            threshold=0.25,
            periods=3,  # so that one unlucky job on a quiet stack does not ring it
        )
        self._add(
            "SlowAttempts",
            metrics.of("AttemptDuration", "p95", QUARTER_HOUR),
            "The slowest attempts take over three quarters of the visibility timeout.",
            "compare solve time with attempt duration on the dashboard, to see whether provider or target is slow.",
            threshold=0.75 * visibility_timeout,
        )

    def _add(
        self,
        name: str,
        metric: cloudwatch.IMetric,
        meaning: str,
        next_step: str,
        *,
        threshold: float = 0,
        comparison: ComparisonOperator = ComparisonOperator.GREATER_THAN_THRESHOLD,
        periods: int = 1,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> None:
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"{self._prefix}-{name}",
            alarm_description=f"{meaning} Next: {next_step} See docs/runbook.md#{name.lower()}",
            metric=metric,
            threshold=threshold,
            comparison_operator=comparison,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(SnsAction(self.topic))
        self.all.append(alarm)
