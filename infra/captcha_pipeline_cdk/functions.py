"""The functions, what starts each, and what each may touch."""

from aws_cdk import Duration, triggers
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sqs as sqs
from aws_cdk.aws_lambda_event_sources import SqsEventSource
from constructs import Construct

from captcha_pipeline_cdk.function import Function, Shared
from captcha_pipeline_cdk.plan import Plan

MIGRATION_SECONDS = 600  # the trigger that waits for it is itself a function, with 15 minutes
READERS = 5  # at once. Each answers in milliseconds, and the client tries a throttled call again


class Functions(Construct):
    def __init__(self, scope: Construct, plan: Plan, shared: Shared, queue: sqs.IQueue, api_key_arn: str) -> None:
        super().__init__(scope, "Functions")
        self.worker = Function(
            self,
            "Worker",
            shared,
            description="Takes a job from the queue, solves its CAPTCHA and posts its form",
            timeout=plan.function_timeout,
            reserved_concurrency=plan.workers if shared.aws.reserve_concurrency else None,
            recursive_loop=lambda_.RecursiveLoop.ALLOW,  # each worker wakes the next job, in a chain of any length
        )
        # A reservation alone would not slow the poller, and throttled deliveries use up a message's receives.
        self.worker.function.add_event_source(
            SqsEventSource(queue, batch_size=1, report_batch_item_failures=True, max_concurrency=plan.workers)
        )

        self.sweeper = Function(
            self,
            "Sweeper",
            shared,
            description="Frees slots, wakes waiting jobs and publishes the gauges",
            timeout=plan.function_timeout,
        )
        self.sweeper.function.configure_async_invoke(retry_attempts=0)  # the next sweep is the retry
        events.Rule(
            self,
            "Schedule",
            schedule=events.Schedule.rate(Duration.seconds(plan.sweep_interval)),
            targets=[targets.LambdaFunction(self.sweeper.function)],
        )

        self.admin = Function(
            self,
            "Admin",
            shared,
            description='Shows and manages jobs; test it with {"action": "status"}',
            timeout=plan.function_timeout,
        )

        self.reader = Function(
            self,
            "Reader",
            shared,
            description="Tells applications how their jobs ended, and changes nothing",
            timeout=30,
            reserved_concurrency=READERS if shared.aws.reserve_concurrency else None,
        )

        self.running = [self.worker, self.sweeper, self.admin]
        for each in self.running:
            each.give_secret("API_KEY_SECRET", api_key_arn)
            each.function.add_environment("QUEUE_URL", queue.queue_url)
            queue.grant(each.role, "sqs:SendMessage")

        self.migrate = Function(
            self,
            "Migrate",
            shared,
            description="Brings the database's tables up to date, during a deploy",
            timeout=MIGRATION_SECONDS,
        )
        # The layer holds the SQL. A change to it makes a new version and so a new run, whatever the app's flags.
        self.migrate.function.invalidate_version_based_on(shared.code.layer_hash)
        self.migrations = triggers.Trigger(
            self,
            "Migrations",
            handler=self.migrate.function,
            timeout=Duration.seconds(MIGRATION_SECONDS + 60),
            execute_before=[each.function for each in (*self.running, self.reader)],
        )
