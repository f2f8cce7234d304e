"""What an operator can ask. The admin function and the command line both send these events, and get JSON back."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from captcha_pipeline.admin.checks import Checks
from captcha_pipeline.admin.comparing import Compare
from captcha_pipeline.admin.context import Context
from captcha_pipeline.admin.diagnosis import diagnose
from captcha_pipeline.admin.events import Events
from captcha_pipeline.admin.form_check import FormCheck
from captcha_pipeline.admin.managing import Cancel, Pause, Resolve, Resume
from captcha_pipeline.admin.operation import Json as Json
from captcha_pipeline.admin.operation import Operation
from captcha_pipeline.admin.reading import MAX_PAGE as MAX_PAGE
from captcha_pipeline.admin.reading import List, Show, Status
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.store.decisions import Refused


class Doctor(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        return {"findings": list(diagnose(pipeline, deadline))}


class ShowSettings(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """As in pipeline.toml, without defaults. It needs no database, so jobs can be sent during an outage."""
        return pipeline.settings.model_dump(mode="json", exclude_defaults=True)


ACTIONS: dict[str, type[Operation]] = {
    "status": Status,
    "show": Show,
    "list": List,
    "resolve": Resolve,
    "cancel": Cancel,
    "pause": Pause,
    "resume": Resume,
    "check": FormCheck,
    "compare": Compare,
    "doctor": Doctor,
    "checks": Checks,
    "events": Events,
    "settings": ShowSettings,
}


def operate(pipeline: Context, event: Any, patience: float = 10) -> Json:
    """Carries out `{"action": ..., ...}`. Raises Refused, or DatabaseUnavailable after `patience` seconds."""
    action = event.get("action") if isinstance(event, dict) else None
    if not isinstance(action, str) or action not in ACTIONS:
        raise Refused(f'send an object such as {{"action": "status"}}. The actions are {", ".join(ACTIONS)}.')
    try:
        operation = ACTIONS[action].model_validate({key: value for key, value in event.items() if key != "action"})
    except ValidationError as error:
        raise Refused(f"{action}: {'; '.join(map(str, problems_in(error)))}") from None
    answer: Json = to_jsonable_python(operation.perform(pipeline, Deadline.after(patience)))
    return answer
