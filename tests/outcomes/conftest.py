"""The deployed handlers, and the metrics that they print."""

import json

from captcha_pipeline_functions import sweeper
from tests.functions.conftest import deployment

__all__ = ["deployment"]


def metrics(capsys):
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if '"_aws"' in line]
    return {name: values[0] for line in lines for name, values in line.items() if isinstance(values, list)}


def sweep(deployment, capsys):
    capsys.readouterr()
    sweeper.handler({}, deployment.context())
    return metrics(capsys)
