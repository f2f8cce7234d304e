"""[sheets.NAME]: how the rows of a job file become jobs. The flags of `run` and `send` say the same things."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, StringConstraints, model_validator

from captcha_pipeline.base.validation import Model, printable
from captcha_pipeline.model.job import UrlText

NUMBER_PATTERN = re.compile(
    r"(?:#(?P<group>[,. '\u2019\u00a0\u202f])##)?(?P<whole>0+)(?:(?P<point>[.,])(?P<places>0*#*))?"
)


def folded(heading: str) -> str:
    """Headings are the same whatever their case and spacing."""
    return " ".join(heading.casefold().split())


def check_date_format(text: str) -> str:
    codes = set(re.findall("%-?(.?)", text))
    if not (codes - {"%"} and codes <= set("aAbBcCdDeFGHIjmMpRSTuUVwWxXyY%")):
        raise ValueError("should be written with the codes of strftime, such as %d/%m/%Y")
    if "M" in codes and not codes & {"H", "I"}:
        raise ValueError("has %M, which is the minute. The month is %m")
    return text


def check_number_format(text: Any) -> str:
    match = NUMBER_PATTERN.fullmatch(text) if isinstance(text, str) and len(text) <= 40 else None
    if not match or (match["point"] and (match["point"] == match["group"] or not match["places"])):
        raise ValueError('should be a pattern in quotes, such as "0.00", "0,00", "#.##0,00" or "0.##"')
    return match[0]


def _number_formats(value: Any) -> str | dict[str, str]:
    if isinstance(value, dict):
        return _distinct({column: check_number_format(pattern) for column, pattern in value.items()})
    return check_number_format(value)


def _text(value: Any) -> str:
    if not isinstance(value, str | int):  # TOML's 1.10 has lost its last digit by now
        raise ValueError("should be text. Put it in quotes")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _distinct(table: dict[str, Any]) -> dict[str, Any]:
    first_spelling: dict[str, str] = {}
    for key in table:
        if (first := first_spelling.setdefault(folded(key), key)) != key:
            raise ValueError(f'has both "{printable(first)}" and "{printable(key)}", which match the same. Keep one')
    return table


MappingName = Annotated[str, StringConstraints(pattern=r"^[\w .-]+$", max_length=100)]
Heading = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Text = Annotated[Any, PlainValidator(_text, json_schema_input_type=str | int | bool)]
Replacements = Annotated[dict[str, Text], AfterValidator(_distinct)]
NumberFormats = Annotated[Any, PlainValidator(_number_formats, json_schema_input_type=str | dict[str, str])]


class SheetMapping(Model):
    pageurl: UrlText | None = None
    sheet: Heading | None = None
    encoding: Heading | None = None
    id_column: Heading | None = None
    ignore: tuple[Heading, ...] = ()
    map: Annotated[dict[Heading, Heading], AfterValidator(_distinct)] = Field(default_factory=dict)
    set: dict[Heading, Text] = Field(default_factory=dict, repr=False)
    values: Annotated[dict[Heading, Replacements], AfterValidator(_distinct)] = Field(default_factory=dict, repr=False)
    date_format: Annotated[str, AfterValidator(check_date_format)] | None = None
    number_format: NumberFormats = None  # one pattern, or a pattern by column
    hidden_rows: Literal["include", "skip"] | None = None
    files_dir: Heading | None = None

    @model_validator(mode="after")
    def _refuse_a_column_that_is_ignored_and_mapped(self) -> Self:
        ignored = {folded(heading) for heading in self.ignore}
        for heading, name in self.map.items():
            gives_the_ids = self.id_column and folded(name) == folded(self.id_column)
            if folded(heading) in ignored and not gives_the_ids:
                raise ValueError(f'the column "{printable(heading)}" is both ignored and mapped. Keep one of the two')
        return self
