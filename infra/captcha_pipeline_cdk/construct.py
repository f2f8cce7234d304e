"""The whole pipeline, and what an app can attach to it."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from aws_cdk import Annotations, CfnOutput, Fn, Stack, Token
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from captcha_pipeline.config import settings_path
from captcha_pipeline.config.aws import url_secret_output
from captcha_pipeline_cdk import certificates
from captcha_pipeline_cdk.alarms import Alarms
from captcha_pipeline_cdk.attachments import Attachments
from captcha_pipeline_cdk.check_alarms import watch_checks
from captcha_pipeline_cdk.code import Code
from captcha_pipeline_cdk.dashboard import Dashboard
from captcha_pipeline_cdk.database import Database
from captcha_pipeline_cdk.events import Events
from captcha_pipeline_cdk.function import Shared
from captcha_pipeline_cdk.functions import Functions
from captcha_pipeline_cdk.metrics import Metrics
from captcha_pipeline_cdk.naming import output_prefix, pipeline_name, stack_option
from captcha_pipeline_cdk.network import Network
from captcha_pipeline_cdk.plan import Plan, load_plan
from captcha_pipeline_cdk.queues import Queues
from captcha_pipeline_cdk.restores import LatestEvent
from captcha_pipeline_cdk.secrets import Passwords, api_key_secret, url_secrets
from captcha_pipeline_cdk.watching import watch_pipeline


class CaptchaPipeline(Construct):
    """The queues, functions, database and alarms of one pipeline.

    :param config: The settings file. By default the one that CAPTCHA_PIPELINE_CONFIG names, else pipeline.toml.
    :param vpc: Where the functions and the database go. By default, as the settings say.
    :param vpc_subnets: Subnets of `vpc` with a route to the internet. By default its private ones with egress.
    :param name: Names the queues, alarms and metrics. By default it is made from the construct's path.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: str | Path | None = None,
        vpc: ec2.IVpc | None = None,
        vpc_subnets: ec2.SubnetSelection | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(scope, id)
        plan = load_plan(settings_path(config), pipeline_name(self, name))
        aws = plan.settings.aws
        self._check_roots(plan)

        network = database = None
        if aws.database_secret:
            network = Network(self, plan, vpc, vpc_subnets) if vpc or vpc_subnets or aws.vpc_id else None
            database_secret_arn = aws.database_secret
        else:
            network = Network(self, plan, vpc, vpc_subnets)
            database = Database(self, aws, network)
            database_secret_arn = database.secret_arn

        api_key = api_key_secret(self, plan)
        passwords = Passwords(self, plan) if plan.targets_with_sign_in else None
        self._attachments = Attachments(self) if aws.attachments else None
        self._events = Events(self, plan)
        queues = Queues(self, plan)

        shared = Shared(aws, Code(self, plan), network, database_secret_arn)
        functions = Functions(self, plan, shared, queues.jobs, api_key.ref)
        functions.migrations.execute_after(*filter(None, (network, database)))
        if self._attachments:
            functions.migrations.execute_before(self._attachments.add_expiry(shared).function)
        self._reader = functions.reader.function
        latest_event = LatestEvent(self, plan)
        latest_event.let_write(functions.sweeper)
        for function in functions.running:
            for resource in (self._events, latest_event, passwords, self._attachments):
                if resource:
                    resource.give_to(function)
        for key, arn in url_secrets(self, plan).items():
            for function in (functions.sweeper, functions.admin):
                function.give_secret(f"{key.upper()}_SECRET", arn)
            self._output(url_secret_output(key), arn, f"Store {key} in this secret")

        metrics = Metrics(plan.name, plan.sweep_interval)
        alarms = Alarms(self, plan)
        watch_pipeline(alarms, plan, metrics, queues, functions, database)
        watch_checks(alarms, plan, metrics, stack_option(self))
        dashboard = Dashboard(self, plan, metrics, queues, functions, alarms)

        self.queue: sqs.IQueue = queues.jobs
        self.dead_letter_queue: sqs.IQueue = queues.dead_letters
        self.event_bus: events.IEventBus = self._events.bus
        self.alarm_topic: sns.ITopic = alarms.topic
        self.attachments_bucket = self._attachments.bucket if self._attachments else None
        self.security_group = network.security_group if network else None

        self._output("QueueUrl", self.queue.queue_url, "Send jobs here")
        self._output("DeadLetterQueueUrl", self.dead_letter_queue.queue_url, "Failed jobs; always safe to redrive")
        self._output("AdminFunction", functions.admin.function.function_name, "Shows and manages jobs")
        self._output("ReaderFunction", self._reader.function_name, "Tells applications how their jobs ended")
        self._output("ApiKeySecret", api_key.ref, "Store the CaptchaAI key in this secret")
        self._output("Dashboard", dashboard.url, "Alarms, metrics and recent failures")
        self._output("AlarmTopic", self.alarm_topic.topic_arn, "Subscribe to the alarms here")
        self._output("EventBus", self.event_bus.event_bus_name, "Subscribe to outcomes here")
        self._output("DatabaseSecret", database_secret_arn, "The database's address and login")
        if passwords:
            self._output("PasswordSecretPrefix", passwords.prefix, "Starts the name of each target's password secret")
        if self.attachments_bucket:
            self._output("AttachmentsBucket", self.attachments_bucket.bucket_name, "The files of jobs")
        if self.security_group:
            self._output("SecurityGroup", self.security_group.security_group_id, "The functions' security group")
        if network and network.nat_addresses:
            self._output("NatAddress", Fn.join(",", network.nat_addresses), "The address that targets see")

    def grant_send(self, grantee: iam.IGrantable) -> iam.Grant:
        """Lets a role or a function send jobs, and upload their files."""
        grant = self.queue.grant_send_messages(grantee)
        return grant.combine(self._attachments.grant_upload(grantee)) if self._attachments else grant

    def grant_read(self, grantee: iam.IGrantable) -> iam.Grant:
        """Lets a role or a function use a client's `get`, `wait` and `events`. It allows no change to anything."""
        invoke = iam.Grant.add_to_principal(
            grantee=grantee, actions=["lambda:InvokeFunction"], resource_arns=[self._reader.function_arn]
        )
        find_outputs = iam.Grant.add_to_principal(
            grantee=grantee, actions=["cloudformation:DescribeStacks"], resource_arns=[Stack.of(self).stack_id]
        )
        return invoke.combine(find_outputs)

    def on_outcome(
        self, id: str, *, target: events.IRuleTarget | None = None, states: Sequence[str] | None = None
    ) -> events.Rule:
        """Sends `target` an event each time a job ends in one of those states, or in any if none are given.

        Name "rejected" among them to hear of messages that could not become a job, whose kind is `Message rejected`.
        """
        return self._events.on_outcome(id, target, states)

    def _check_roots(self, plan: Plan) -> None:
        region: str | None = Stack.of(self).region
        if Token.is_unresolved(region):
            region = os.environ.get("CDK_DEFAULT_REGION")
        plan.check_region(region)
        if not plan.database_ca and (warning := certificates.age_warning(datetime.now(UTC).date())):
            Annotations.of(self).add_warning_v2("captcha-pipeline:oldRdsRoots", warning)

    def _output(self, name: str, value: str, description: str) -> None:
        CfnOutput(self, f"{name}Output", key=output_prefix(self) + name, value=value, description=description)
