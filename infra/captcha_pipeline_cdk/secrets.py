"""The secrets that an operator fills: the provider's key, and the password of each target with a sign-in."""

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from captcha_pipeline.config.aws import password_secret_name
from captcha_pipeline_cdk.function import Function
from captcha_pipeline_cdk.plan import Plan
from captcha_pipeline_cdk.review import acknowledge, as_reported


def api_key_secret(scope: Construct, plan: Plan) -> secretsmanager.CfnSecret:
    return _empty_secret(scope, "ApiKey", f"The CaptchaAI key of {plan.name}", issuer="CaptchaAI")


class Passwords(Construct):
    """Found by name, because Lambda's 4 kB of environment would hold only a few dozen ARNs."""

    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "Passwords")
        self.prefix = f"{plan.name}/targets/"
        for target in plan.targets_with_sign_in:
            _empty_secret(
                self,
                f"Of {target}",
                f"The password of {plan.name} at the target {target}",
                issuer="The site",
                name=password_secret_name(self.prefix, target),
            )

    def give_to(self, function: Function) -> None:
        """By their prefix: a list of ARNs would pass the size limit of a policy at some dozens of targets."""
        stack = Stack.of(self)
        arn = f"arn:{stack.partition}:secretsmanager:{stack.region}:{stack.account}:secret:{self.prefix}*"
        function.function.add_environment("PASSWORD_SECRET_PREFIX", self.prefix)
        function.role.add_to_policy(iam.PolicyStatement(actions=["secretsmanager:GetSecretValue"], resources=[arn]))
        acknowledge(function.role, f"IAM5[Resource::{as_reported(self, arn)}]", "Only its passwords have the prefix.")


def _empty_secret(
    scope: Construct, id: str, description: str, *, issuer: str, name: str | None = None
) -> secretsmanager.CfnSecret:
    """The plain resource, since the CDK's own would fill it with a random value, which would then be tried."""
    secret = secretsmanager.CfnSecret(scope, id, name=name, description=description)
    acknowledge(secret, "SMG4", f"{issuer} issues the value, and has no call that rotates it.")
    return secret
