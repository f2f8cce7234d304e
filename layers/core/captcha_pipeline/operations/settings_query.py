"""The settings that a pipeline runs with."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Json, Query


class ShowSettings(Query[Json]):
    action = "settings"

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """As in pipeline.toml, without defaults. It needs no database, so jobs can be sent during an outage."""
        return pipeline.settings.model_dump(mode="json", exclude_defaults=True)
