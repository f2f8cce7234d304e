"""A stack that holds one pipeline and nothing else, as app.py deploys it."""

from pathlib import Path

from aws_cdk import Stack
from constructs import Construct

from captcha_pipeline.config import load_settings
from captcha_pipeline_cdk.construct import CaptchaPipeline


class PipelineStack(Stack):
    def __init__(self, scope: Construct, config: Path) -> None:
        aws = load_settings(config).aws
        super().__init__(
            scope,
            aws.stack_name,
            description="captcha-pipeline: submits CAPTCHA-protected forms on declared targets",
            termination_protection=aws.deletion_protection,
        )
        # The CDK leaves "Default" out of logical ids. Any other id would replace every resource of a live stack.
        CaptchaPipeline(self, "Default", config=config, name=aws.stack_name)
