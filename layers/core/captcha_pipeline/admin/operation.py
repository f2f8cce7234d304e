"""One kind of admin event: its keys are the model's fields."""

from typing import Any

from captcha_pipeline.admin.context import Context
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model

Json = dict[str, Any]


class Operation(Model):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        raise NotImplementedError
