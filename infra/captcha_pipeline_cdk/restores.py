"""The parameter in which the stack notes its latest event, so that it notices a database that was restored."""

from aws_cdk import aws_iam as iam
from aws_cdk import aws_ssm as ssm
from constructs import Construct

from captcha_pipeline_cdk.function import Function
from captcha_pipeline_cdk.plan import Plan


class LatestEvent(Construct):
    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "LatestEvent")
        self._parameter = ssm.StringParameter(
            self,
            "Default",
            parameter_name=f"/captcha-pipeline/{plan.name}/latest-event",
            description="Written by the sweeper. The pipeline pauses if its database is behind this event",
            string_value="0",  # CloudFormation writes it again only if this resource changes, so leave it as it is
        )

    def give_to(self, function: Function) -> None:
        function.function.add_environment("LATEST_EVENT_PARAMETER", self._parameter.parameter_name)
        self._allow(function, "ssm:GetParameter")

    def let_write(self, function: Function) -> None:
        self._allow(function, "ssm:PutParameter")

    def _allow(self, function: Function, action: str) -> None:
        function.role.add_to_policy(iam.PolicyStatement(actions=[action], resources=[self._parameter.parameter_arn]))
