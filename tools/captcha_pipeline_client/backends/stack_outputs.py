"""Finds a pipeline's outputs among those of its stack."""

import re

import boto3
from botocore import exceptions

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.aws_errors import USUAL

_OUTPUTS = {"QueueUrl", "DeadLetterQueueUrl", "AdminFunction", "ApiKeySecret"}


def read_outputs(session: boto3.Session, pipeline: str) -> dict[str, str]:
    """`pipeline` is STACK, or STACK/CONSTRUCT for one of several in a stack."""
    name, _, construct = (pipeline, "", "") if pipeline.startswith("arn:") else pipeline.partition("/")
    try:
        [stack] = session.client("cloudformation", config=USUAL).describe_stacks(StackName=name)["Stacks"]
    except exceptions.ClientError as error:
        if error.response.get("Error", {}).get("Code") != "ValidationError":
            raise
        where = session.region_name
        raise UserError(f"No stack is named {name} in {where}. Check --stack, --region and --profile.") from None
    given = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
    prefix = _prefix(name, construct, given)
    outputs = {key.removeprefix(prefix): value for key, value in given.items() if key.startswith(prefix)}
    if missing := sorted(_OUTPUTS - outputs.keys()):
        raise UserError(
            f"{pipeline} ({stack['StackStatus']}) has no output {prefix}{missing[0]}. "
            "Check that it is a captcha-pipeline stack, and that its deploy has finished."
        )
    return outputs


def _prefix(stack: str, construct: str, outputs: dict[str, str]) -> str:
    """A pipeline inside someone's own stack has the letters and digits of its path before each output's key."""
    candidates = (key.removesuffix("AdminFunction") for key in outputs if key.endswith("AdminFunction"))
    prefixes = sorted(prefix for prefix in candidates if f"{prefix}ApiKeySecret" in outputs)
    wanted = re.sub(r"[^A-Za-z0-9]", "", construct)
    if wanted in prefixes or not prefixes:
        return wanted
    if len(prefixes) == 1 and not wanted:
        return prefixes[0]
    choices = " or ".join(f"--stack {stack}/{prefix}".rstrip("/") for prefix in prefixes)
    raise UserError(
        f"{stack} holds {f'no pipeline named {construct}' if wanted else 'several pipelines'}. Give {choices}."
    )
