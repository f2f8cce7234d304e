"""The function that a deploy runs before the worker takes messages. If it raises, the deploy fails."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.store.migrate import apply_migrations
from captcha_pipeline_functions import wiring


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: Any, context: LambdaContext) -> dict[str, list[str]]:
    applied = apply_migrations(wiring.database(), patience=min(wiring.seconds_left(context) / 2, 30))
    wiring.logger.info("database migrated", extra={"applied": applied})
    return {"applied": applied}
