"""The alarms' topic, and what all alarms have in common."""

from aws_cdk import Annotations, ArnFormat, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from aws_cdk.aws_cloudwatch_actions import SnsAction
from aws_cdk.aws_sns_subscriptions import EmailSubscription
from constructs import Construct

from captcha_pipeline_cdk.plan import Plan


class Alarms(Construct):
    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "Alarms")
        self._prefix = plan.name
        self.of_pipeline: list[cloudwatch.IAlarm] = []
        self.of_checks: list[cloudwatch.IAlarm] = []
        self.topic = self._create_topic(plan.settings.aws.alarm_email)
        self.notify = SnsAction(self.topic)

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
        else:
            Annotations.of(self).add_warning_v2(
                "captcha-pipeline:noAlarmEmail",
                "No alarm_email is set under [aws], so the alarms reach nobody, and failed jobs will go unnoticed. "
                "Set it, or subscribe to the topic in the AlarmTopic output. `doctor` fails until someone listens.",
            )
        return topic

    def add(
        self,
        name: str,
        metric: cloudwatch.IMetric,
        meaning: str,
        next_step: str,
        *,
        check: str | None = None,
        threshold: float = 0,
        comparison: ComparisonOperator = ComparisonOperator.GREATER_THAN_THRESHOLD,
        periods: int = 1,
        missing: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> cloudwatch.Alarm:
        """`name` is also the heading of its entry in docs/runbook.md."""
        full_name = f"{name}-{check}" if check else name
        alarm = cloudwatch.Alarm(
            self,
            full_name,
            alarm_name=f"{self._prefix}-{full_name}",
            alarm_description=f"{meaning} Next: {next_step} See docs/runbook.md#{name.lower()}",
            metric=metric,
            threshold=threshold,
            comparison_operator=comparison,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        alarm.add_alarm_action(self.notify)
        (self.of_checks if check else self.of_pipeline).append(alarm)
        return alarm
