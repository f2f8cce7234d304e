"""The base of every model that reads a person's input, and its error messages."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError
from selectolax.lexbor import LexborHTMLParser, SelectolaxError


class Problem(NamedTuple):
    path: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return f"{'.'.join(map(printable, self.path))}: {self.text}" if self.path else self.text


class Model(BaseModel):
    """Frozen, and refuses an unknown key by suggesting the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = cls.model_fields
        if isinstance(data, dict) and not data.keys() <= known.keys():
            errors = [
                InitErrorDetails(type=_unknown_key(key, list(known)), loc=(printable(key),), input=None)
                for key in [str(key) for key in data if key not in known][:10]
            ]
            raise ValidationError.from_exception_data(cls.__name__, errors, hide_input=True)
        return data


def _unknown_key(key: str, known: list[str]) -> PydanticCustomError:
    nearest = get_close_matches(key[:100].lower(), known, n=1)
    fix = f"Did you mean {nearest[0]}?" if nearest else f"The known keys are {', '.join(known)}."
    return PydanticCustomError("unknown_key", "unknown key. {fix}", {"fix": fix})


def problems_in(error: ValidationError) -> list[Problem]:
    """Where and what, never the value: it may be a field's."""
    problems = []
    for item in error.errors(include_input=False, include_url=False):
        text = item["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if item["type"] == "missing":
            text = "is required. Add it."
        elif item["type"] in ("model_type", "dict_type"):
            text = "should hold keys and values (a table in TOML, an object in JSON)"
        elif item["type"] == "tuple_type":
            text = "should be a list, in [brackets]"
        elif item["type"] == "string_too_short" and item["ctx"]["min_length"] == 1:
            text = "should not be empty"
        elif item["type"].startswith("date_"):
            text = "should be a date, such as 2027-06-30"
        problems.append(Problem(tuple(str(part) for part in item["loc"] if part != "[key]"), text))
    return problems


def printable(text: str, limit: int = 200) -> str:
    """Someone else's text, made short and harmless for a terminal, a log line or a text column."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:limit])
    return shown + "..." if len(text) > limit else shown


def plain(value: object) -> str:
    """The whole of it, with control characters as escapes."""
    text = "" if value is None else str(value)
    return text if text.isprintable() else printable(text, limit=len(text))


@lru_cache(maxsize=256)
def _check_selector(selector: str) -> str:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError("should be a CSS selector, such as #contact") from None
    return selector


Selector = Annotated[str, AfterValidator(_check_selector)]
