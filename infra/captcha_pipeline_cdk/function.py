"""One Lambda function, with a log group and a role of its own."""

from dataclasses import dataclass

from aws_cdk import Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from captcha_pipeline.config import AwsSettings
from captcha_pipeline_cdk.code import Code
from captcha_pipeline_cdk.logs import log_group
from captcha_pipeline_cdk.network import Network
from captcha_pipeline_cdk.review import acknowledge

# The smallest sizes that hold the largest page and reply. `python -m tests.functions.memory` measures the peaks.
MEMORY_MB = 512
MEMORY_MB_WITH_FILES = 640

_NETWORK_INTERFACE_ACTIONS = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
]


@dataclass(frozen=True)
class Shared:
    """What all the functions have in common."""

    aws: AwsSettings
    code: Code
    network: Network | None
    database_secret_arn: str


class Function(Construct):
    """Runs the handler of the module that it is named for. It starts with access to its log and the database."""

    def __init__(
        self,
        scope: Construct,
        name: str,
        shared: Shared,
        *,
        description: str,
        timeout: int,
        reserved_concurrency: int | None = None,
        recursive_loop: lambda_.RecursiveLoop | None = None,
    ) -> None:
        super().__init__(scope, name)
        code, network = shared.code, shared.network
        self.logs = log_group(self, shared.aws)
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        self.function = lambda_.Function(
            self,
            "Default",
            description=description,
            handler=f"captcha_pipeline_functions.{name.lower()}.handler",
            code=code.functions,
            layers=[code.layer],
            runtime=code.runtime,
            architecture=code.architecture,
            environment=code.environment,
            memory_size=shared.aws.memory_mb or (MEMORY_MB_WITH_FILES if shared.aws.attachments else MEMORY_MB),
            timeout=Duration.seconds(timeout),
            reserved_concurrent_executions=reserved_concurrency,
            recursive_loop=recursive_loop,
            role=self.role,
            log_group=self.logs,
            vpc=network.vpc if network else None,
            vpc_subnets=network.function_subnets if network else None,
            security_groups=[network.security_group] if network else None,
        )
        self.logs.grant_write(self.role)
        self.give_secret("DATABASE_SECRET", shared.database_secret_arn)
        if shared.aws.database_secret:
            self._allow_decrypting(shared.aws.database_secret)
        if network:
            self._allow_network_interfaces()
        acknowledge(self, "L1", "The Python is a setting, and the layer's binaries are built for it.")

    def give_secret(self, variable: str, arn: str) -> None:
        self.function.add_environment(variable, arn)
        self.role.add_to_policy(iam.PolicyStatement(actions=["secretsmanager:GetSecretValue"], resources=[arn]))

    def _allow_decrypting(self, secret_arn: str) -> None:
        only_for_that_secret = {
            "StringEquals": {"kms:EncryptionContext:SecretARN": secret_arn},
            "StringLike": {"kms:ViaService": "secretsmanager.*"},
        }
        self.role.add_to_policy(
            iam.PolicyStatement(actions=["kms:Decrypt"], resources=["*"], conditions=only_for_that_secret)
        )
        acknowledge(self.role, "IAM5[Resource::*]", "The secret's key is unknown here; a condition names the secret.")

    def _allow_network_interfaces(self) -> None:
        self.role.add_to_policy(iam.PolicyStatement(actions=_NETWORK_INTERFACE_ACTIONS, resources=["*"]))
        called_by_our_code = {"ArnLike": {"lambda:SourceFunctionArn": "arn:*:lambda:*:*:function:*"}}
        self.role.add_to_policy(
            iam.PolicyStatement(
                effect=iam.Effect.DENY,
                actions=_NETWORK_INTERFACE_ACTIONS,
                resources=["*"],
                conditions=called_by_our_code,
            )
        )
        acknowledge(self.role, "IAM5[Resource::*]", "Lambda needs these to join a VPC; the function's code is denied.")
