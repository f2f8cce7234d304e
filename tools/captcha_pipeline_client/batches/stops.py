"""Why a batch must not start."""

from typing import Literal, NamedTuple

from captcha_pipeline.base.errors import UserError

EXAMPLES = 10  # how many rows a stop names


class Stop(NamedTuple):
    cause: Literal["repeat", "elsewhere", "columns", "undeclared", "copied_results"]
    text: str  # it can have several lines, and so can the remedy
    remedy: str

    def __str__(self) -> str:
        return f"{self.text}\n{self.remedy}".strip()


def some_of(lines: list[str], count: int) -> str:
    """The first few of `count` lines."""
    shown = lines[:EXAMPLES]
    return "\n".join(shown + [f"... and {count - len(shown):,} more."] * (count > len(shown)))


class SpareColumns(UserError):
    """The only stop is for columns that have another use than a field of their own. Ignoring them loses no value."""

    def __init__(self, text: str, headings: list[str]) -> None:
        super().__init__(text)
        self.headings = headings
