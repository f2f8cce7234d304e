"""The function that applications invoke. It answers what the client asks, and carries out nothing else."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.operations.actions import operate
from captcha_pipeline.operations.client_queries import ShowCoverage, ShowOutcome
from captcha_pipeline.operations.event_queries import Events
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_functions import wiring

_ACTIONS = (ShowOutcome.action, Events.action, ShowCoverage.action)


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: Any, context: LambdaContext) -> dict[str, Any]:
    if not isinstance(event, dict) or event.get("action") not in _ACTIONS:
        raise Refused(f"this function only reads, and its actions are {', '.join(_ACTIONS)}.")
    try:
        return operate(wiring.reading_pipeline(), event)
    finally:
        wiring.database().close()  # or a burst of readers would keep the connections that the workers need
