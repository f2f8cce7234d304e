"""What the functions run: the layer, the handlers and the settings file."""

from pathlib import Path

from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from captcha_pipeline_cdk.assets import DATABASE_CA_FILE, SETTINGS_FILE, Runtime, build_functions, build_layer
from captcha_pipeline_cdk.plan import Plan


class Code(Construct):
    def __init__(self, scope: Construct, plan: Plan) -> None:
        super().__init__(scope, "Code")
        aws = plan.settings.aws
        runtime = Runtime(aws.python, aws.architecture)
        self.runtime = lambda_.Runtime(f"python{aws.python}", lambda_.RuntimeFamily.PYTHON)
        self.architecture = lambda_.Architecture.ARM_64 if aws.architecture == "arm64" else lambda_.Architecture.X86_64
        layer = build_layer(runtime)
        self.layer_hash = layer.name
        self.layer = lambda_.LayerVersion(
            self,
            "Layer",
            layer_version_name=f"{plan.name}-core",
            description="The captcha_pipeline library and its locked dependencies",
            code=_asset(layer),
            compatible_runtimes=[self.runtime],
            compatible_architectures=[self.architecture],
        )
        self.functions = _asset(build_functions(runtime, plan.path, plan.certificates))
        self.environment = {
            "CAPTCHA_PIPELINE_CONFIG": SETTINGS_FILE,
            "CAPTCHAAI_THREADS": str(plan.settings.provider.threads),  # it may have overridden the file at synth
            "POWERTOOLS_SERVICE_NAME": plan.name,
        }
        database = {
            "DATABASE_CA": plan.database_ca and DATABASE_CA_FILE,
            "DATABASE_HOST": aws.database_host,
            "DATABASE_PORT": aws.database_port,
            "DATABASE_NAME": aws.database_name,
        }
        self.environment |= {variable: str(value) for variable, value in database.items() if value}


def _asset(folder: Path) -> lambda_.Code:
    return lambda_.Code.from_asset(str(folder), asset_hash=folder.name)
