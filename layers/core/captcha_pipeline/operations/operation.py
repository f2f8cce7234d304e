"""An operation is a typed request with a typed answer. Both travel as JSON to and from a stack's admin function."""

from functools import cache
from typing import Any, ClassVar, Generic, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model
from captcha_pipeline.operations.context import Context

Json = dict[str, Any]
A = TypeVar("A")


class Answer(BaseModel):
    """A key that was not given is left out of the JSON. Built on first use, since a worker needs none."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude_unset=True)


class Operation(Model, Generic[A]):
    """Its fields are the keys of the admin event, and `action` is the event's name for it."""

    model_config = ConfigDict(defer_build=True)
    action: ClassVar[str]

    def perform(self, pipeline: Context, deadline: Deadline) -> A:
        """Raises Refused, or DatabaseUnavailable at the deadline."""
        raise NotImplementedError

    def only_reads(self) -> bool:
        """Whether it changes nothing and contacts no site, so that someone who may only read can ask it."""
        return False

    def as_event(self) -> Json:
        return {"action": self.action, **self.model_dump(mode="json", exclude_unset=True)}

    def read_answer(self, answer: Json) -> A:
        return cast(A, _answer_type(type(self)).validate_python(answer))


class Query(Operation[A]):
    def only_reads(self) -> bool:
        return True


@cache
def _answer_type(operation: type[Operation[Any]]) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(operation.perform)["return"])
