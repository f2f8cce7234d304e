"""The CDK app. It reads pipeline.toml, or the file that CAPTCHA_PIPELINE_CONFIG names."""

import sys

from aws_cdk import App

from captcha_pipeline.config import ConfigError, settings_path
from captcha_pipeline_cdk.assets import BuildError
from captcha_pipeline_cdk.stack import PipelineStack

app = App()
try:
    PipelineStack(app, settings_path())
except (ConfigError, BuildError) as error:
    sys.exit(str(error))
app.synth()
