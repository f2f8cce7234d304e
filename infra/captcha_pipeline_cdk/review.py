"""Where the stack departs from an AWS Solutions rule, it says why beside the resource."""

from aws_cdk import Acknowledgment, Stack, Validations
from constructs import IConstruct


def acknowledge(construct: IConstruct, rule: str, reason: str) -> None:
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def as_reported(scope: IConstruct, text: str) -> str:
    """How a finding spells a text that holds references, such as <AWS::Region>."""
    resolved = Stack.of(scope).resolve(text)
    parts = [resolved] if isinstance(resolved, str) else resolved["Fn::Join"][1]
    return "".join(part if isinstance(part, str) else f"<{part['Ref']}>" for part in parts)
