"""Names that keep pipelines apart, in one stack and in one account."""

import re

from aws_cdk import Names, Stack
from constructs import IConstruct

MAX_NAME_LENGTH = 60  # a queue's name has 80 characters, and ours add a suffix


def pipeline_name(pipeline: IConstruct, chosen: str | None) -> str:
    if chosen is None:
        return Names.unique_resource_name(pipeline, max_length=MAX_NAME_LENGTH, separator="-")
    if len(chosen) > MAX_NAME_LENGTH or not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", chosen):
        raise ValueError(f"name: should be a letter, then up to {MAX_NAME_LENGTH - 1} letters, digits or hyphens.")
    return chosen


def visible_path(construct: IConstruct) -> str:
    """The construct's path without the parts that logical ids leave out too."""
    return "/".join(part for part in construct.node.path.split("/") if part != "Default")


def output_prefix(pipeline: IConstruct) -> str:
    """Empty for a pipeline that is its stack's "Default"."""
    below_the_stack = visible_path(pipeline).removeprefix(visible_path(Stack.of(pipeline)))
    return re.sub(r"[^A-Za-z0-9]", "", below_the_stack)


def stack_option(pipeline: IConstruct) -> str:
    """What the command line's --stack takes for this pipeline."""
    return "/".join(filter(None, (Stack.of(pipeline).stack_name, output_prefix(pipeline))))
