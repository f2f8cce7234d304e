"""Synthesizes each variant under cdk-nag into a folder: `python -m tests.infra.synth FOLDER`.

A program, because loading the CDK takes seconds, which every test process would otherwise pay.
"""

import json
import os
import shutil
import sys
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import trustme
from aws_cdk import App, Stack, Validations
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs
from aws_cdk.aws_events_targets import SqsQueue
from cdk_nag import AwsSolutionsChecks

from captcha_pipeline.config import ConfigError
from captcha_pipeline_cdk import CaptchaPipeline, assets, certificates
from captcha_pipeline_cdk.review import acknowledge
from captcha_pipeline_cdk.stack import PipelineStack
from tests.infra.host import ROOT
from tests.infra.variants import THREADS_OVERRIDE, VARIANTS

CONTEXT = json.loads((ROOT / "cdk.json").read_text())["context"]
UNSTAGED = {"aws:cdk:disable-asset-staging": True, "aws:cdk:enable-asset-metadata": True}


def synth(name, fill, context=CONTEXT, nag=True):
    app = App(outdir=str(Path(name).resolve()), context=context | UNSTAGED)
    fill(app)
    if nag:
        Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()


def two_in_one_stack(app):
    """From one settings file, in the app's own VPC."""
    stack = Stack(app, "Shop")
    vpc = ec2.Vpc(stack, "Vpc", max_azs=2, nat_gateways=1)
    acknowledge(vpc, "VPC7", "Not the pipeline's.")
    inbox = sqs.Queue(stack, "Inbox", enforce_ssl=True)
    acknowledge(inbox, "SQS3", "Not the pipeline's.")
    forms = CaptchaPipeline(stack, "Forms", config="pair.toml", vpc=vpc)
    filings = CaptchaPipeline(stack, "Partner filings", config="pair.toml", vpc=vpc)
    forms.grant_send(iam.Role(stack, "Backend", assumed_by=iam.ServicePrincipal("ecs-tasks.amazonaws.com")))
    forms.grant_read(iam.Role(stack, "Onlooker", assumed_by=iam.ServicePrincipal("ecs-tasks.amazonaws.com")))
    forms.on_outcome("Trouble", target=SqsQueue(inbox), states=["failed", "rejected"])
    filings.on_outcome("Trouble", target=SqsQueue(inbox))


def refusals():
    """What the construct says to each mistake."""
    stack = Stack(App(), "Mistakes")
    isolated = [ec2.SubnetConfiguration(name="Isolated", subnet_type=ec2.SubnetType.PRIVATE_ISOLATED)]
    vpc = ec2.Vpc(stack, "Vpc", max_azs=1, subnet_configuration=isolated)
    pipeline = CaptchaPipeline(stack, "Forms", config="own_database.toml")
    elsewhere = Stack(App(), "Elsewhere", env={"region": "xx-nowhere-1"})
    mistakes = {
        "unknown state": lambda: pipeline.on_outcome("A", states=["success"]),
        "state that is no end": lambda: pipeline.on_outcome("A", states=["waiting"]),
        "states as text": lambda: pipeline.on_outcome("A", states="failed"),
        "no states": lambda: pipeline.on_outcome("A", states=[]),
        "site as target": lambda: pipeline.on_outcome("A", target="contact"),
        "name": lambda: CaptchaPipeline(stack, "A", config="sample.toml", name="my forms"),
        "two vpcs": lambda: CaptchaPipeline(stack, "B", config="own_vpc.toml", vpc=vpc),
        "no way out": lambda: CaptchaPipeline(stack, "C", config="sample.toml", vpc=vpc),
        "subnets alone": lambda: CaptchaPipeline(stack, "D", config="sample.toml", vpc_subnets=ec2.SubnetSelection()),
        "region": lambda: CaptchaPipeline(elsewhere, "E", config="sample.toml"),
    }
    said = dict.fromkeys(mistakes, "")
    for name, mistake in mistakes.items():
        try:
            mistake()
        except (ConfigError, TypeError, ValueError) as error:
            said[name] = str(error)
    return said


def synthesize():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    Path("certs").mkdir(exist_ok=True)
    Path("certs/portal.pem").write_bytes(authority.cert_pem.bytes() + authority.private_key_pem.bytes())
    for name, settings in VARIANTS.items():
        Path(f"{name}.toml").write_text(settings)

    certificates.ROOTS_OLD_AFTER = timedelta.max  # so that no test starts to fail on a date
    for name in VARIANTS.keys() - {"pair"}:
        with patch.dict(os.environ, CAPTCHAAI_THREADS=THREADS_OVERRIDE.get(name, "")):
            synth(name, partial(PipelineStack, config=Path(f"{name}.toml")))
    synth("pair", two_in_one_stack, context={})
    Path("refusals.json").write_text(json.dumps(refusals()))

    library = shutil.copytree(assets.LIBRARY, Path(assets.LIBRARY.name).resolve())
    (library / "migrations/9999_edit.sql").write_text("select 1")
    certificates.ROOTS_OLD_AFTER = timedelta(0)
    with patch.object(assets, "LIBRARY", library):
        synth("edited_sql_and_old_roots", partial(PipelineStack, config=Path("sample.toml")), nag=False)

    with suppress(RuntimeError):  # a queue that breaks the rules, to show that they are being applied
        synth("careless", lambda app: sqs.Queue(Stack(app, "Careless"), "Queue"))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    synthesize()
