"""The job queue and its dead-letter queue."""

from aws_cdk import Duration, Stack
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline_cdk.plan import Plan

RETENTION = Duration.days(14)  # the most that SQS allows


class Queues(Construct):
    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "Queues")
        name = f"{plan.name}-jobs"
        # Each queue names the other, so one of the two references must be by name.
        source = sqs.Queue.from_queue_arn(self, "Source", Stack.of(self).format_arn(service="sqs", resource=name))
        self.dead_letters = sqs.Queue(
            self,
            "DeadLetters",
            queue_name=f"{name}-dlq",
            retention_period=RETENTION,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            redrive_allow_policy=sqs.RedriveAllowPolicy(source_queues=[source]),
        )
        self.jobs = sqs.Queue(
            self,
            "Jobs",
            queue_name=name,
            visibility_timeout=Duration.seconds(plan.visibility_timeout),
            receive_message_wait_time=Duration.seconds(20),
            retention_period=RETENTION,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            dead_letter_queue=sqs.DeadLetterQueue(queue=self.dead_letters, max_receive_count=MAX_RECEIVES),
        )
