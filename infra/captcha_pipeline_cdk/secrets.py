"""The secrets that an operator fills: the provider's key, the targets' passwords, and the addresses for notices."""

from aws_cdk import Annotations, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from captcha_pipeline.config import IN_A_SECRET
from captcha_pipeline.config.aws import password_secret_name, url_secret_output
from captcha_pipeline_cdk.function import Function
from captcha_pipeline_cdk.naming import stack_option
from captcha_pipeline_cdk.plan import Plan
from captcha_pipeline_cdk.review import acknowledge, as_reported
from captcha_pipeline_cdk.settings_file import written_urls


def api_key_secret(scope: Construct, plan: Plan) -> secretsmanager.CfnSecret:
    return _empty_secret(scope, "ApiKey", f"The CaptchaAI key of {plan.name}", issuer="CaptchaAI")


def url_secrets(scope: Construct, plan: Plan) -> dict[str, str]:
    """The ARN for each of notify_url and heartbeat_url that the settings file has."""
    arns = {}
    for key, url in written_urls(plan.path).items():
        secret = _empty_secret(scope, url_secret_output(key), f"The {key} of {plan.name}", issuer="The receiver")
        arns[key] = secret.ref
        if url != IN_A_SECRET:
            Annotations.of(secret).add_warning_v2(
                f"captcha-pipeline:{key}",
                f"{key} is a credential, so it is left out of what is deployed. After the deploy, store it once with "
                f"`captcha-pipeline set-url {key} --stack {stack_option(scope)}`, "
                f'and write {key} = "{IN_A_SECRET}" in the settings.',
            )
    return arns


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
