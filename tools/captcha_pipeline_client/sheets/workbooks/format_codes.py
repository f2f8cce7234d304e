"""The grammar of a cell's format code: its sections, which of them applies to a value, and what kind each is."""

import operator
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from openpyxl.styles.numbers import BUILTIN_FORMATS

from captcha_pipeline_client.sheets.workbooks.sheet import GENERAL, Cell, Unreadable

UNKNOWN_BUILT_IN = "[unknown]"
THAI = "[$-41E]"
# Each Thai format, and the English one that shows the same parts.
_THAI_AS = {59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12, 70: 13, 71: 14, 72: 15, 75: 20, 76: 21, 77: 22, 78: 45}
_THAI_AS |= {79: 46, 80: 47, 81: 14}
# A file gives these by number alone. The Asian dates and times differ by locale, so plain ones stand in for them.
BUILT_IN_FORMATS: dict[int, str] = (
    dict(BUILTIN_FORMATS)
    | dict.fromkeys(range(23, 27), GENERAL)
    | dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "m/d/yyyy")
    | {22: "m/d/yyyy h:mm", 32: "h:mm", 33: "h:mm:ss", 34: "h:mm", 35: "h:mm:ss"}
    | {44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'}  # openpyxl's lacks its semicolons
    | {number: THAI + BUILTIN_FORMATS[english] for number, english in _THAI_AS.items()}
    | {73: f"{THAI}mm-dd", 74: f"{THAI}yyyy-mm"}
)
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|(?<=[0#?.])E[+-]|AM/PM|A/P|.', re.IGNORECASE | re.DOTALL)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_HARMLESS_BRACKETS = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|colou?r *\d+|~\w+)\]", re.I)
_LONGEST_CODE = 500  # twice what Excel takes
_HIDDEN = "holds a value that its format hides. Choose another format, or empty the cell."


class UnknownFormat(Exception):
    pass


class Condition(NamedTuple):
    sign: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = re.fullmatch(r" *(<=|>=|<>|!=|<|>|=) *(-?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?) *", text, re.IGNORECASE)
        return cls(match[1], float(match[2])) if match else None

    def holds(self, value: float) -> bool:
        return bool(_COMPARE.get(self.sign, operator.ne)(value, self.bound))


@dataclass(frozen=True)
class Section:
    tokens: tuple[str, ...]
    condition: Condition | None = None

    @cached_property
    def codes(self) -> str:
        """Its tokens that may stand for something, in lower case, with a space for each of the others."""
        elapsed = (re.sub(r"^\[(h+|m+|s+)\]$", r"\1", token.lower()) for token in self.tokens)
        return "".join(token if re.fullmatch(r".|h+|m+|s+", token) else " " for token in elapsed)

    @cached_property
    def is_general(self) -> bool:
        return any(token.lower() in ("general", "@") for token in self.tokens)

    @cached_property
    def is_scientific(self) -> bool:
        return any(token.upper() in ("E+", "E-") for token in self.tokens)

    @cached_property
    def is_moment(self) -> bool:
        """Beside digits, letters are only text: `#,##0.00 CHF` shows no hour."""
        return not self._has_digits and bool(re.search("[ymdhs]", self.codes))

    @cached_property
    def is_unclear(self) -> bool:
        """Digits beside a date's codes, or bare letters alone, as in another language's TT or JJJJ."""
        if self._has_digits:
            return bool(re.search("yy|dd|hh|h:m|m:s", self.codes))
        return not self.is_moment and bool(re.search("[a-z]", self.codes))

    @cached_property
    def _has_digits(self) -> bool:
        return self.is_general or bool(re.search("[0#?]", re.sub(r"(?<=s)[.,]0+", "", self.codes)))


@lru_cache(maxsize=1024)
def sections(code: str) -> list[Section]:
    found: list[Section] = []
    tokens: list[str] = []
    condition = None
    for token in [*_TOKEN.findall(code), ";"]:
        if token == ";":
            found.append(Section(tuple(tokens), condition))
            tokens, condition = [], None
        elif token.startswith("[") and (given := Condition.parse(token[1:-1])):
            condition = given
        else:
            tokens.append(token)
    return found


def section_for(value: float, code: str) -> tuple[Section, bool]:
    """The section for this number, and whether it leaves the minus sign to us. Raises UnknownFormat."""
    if len(code) > _LONGEST_CODE:
        raise UnknownFormat
    numeric = [section for section in sections(code)[:3] if "@" not in section.tokens] or [Section((GENERAL,))]
    implied = [Condition(">" if len(numeric) == 3 else ">=", 0), Condition("<", 0)]
    for index, section in enumerate(numeric):
        if index == len(numeric) - 1 and not section.condition:
            return section, index == 0 or any(one.condition for one in numeric)
        if index < len(implied) or section.condition:
            condition = section.condition or implied[index]
            if condition.holds(value):
                return section, not (condition.sign in ("<", "<=") and condition.bound <= 0)
    raise UnknownFormat


def is_date(value: float, code: str) -> bool:
    """Whether the number is a day of the calendar, which a workbook may count from 1904."""
    try:
        section, _ = section_for(value, code)
    except UnknownFormat:
        return False
    has_time = re.search("[hs]", section.codes) or any(re.fullmatch(r"\[m+\]", one, re.I) for one in section.tokens)
    return section.is_moment and bool(re.search("[yd]", section.codes) or not has_time)


def format_text(text: str, code: str) -> Cell:
    if code == GENERAL or not text:
        return text
    *others, last = sections(code)
    if len(others) < 3 and "@" not in last.tokens:
        return text
    try:
        shown = "".join(text if token.lower() in ("@", "general") else literal(token) for token in last.tokens)
    except UnknownFormat:  # other numerals change no text
        return text
    return shown if shown.strip() or not text.strip() else hidden_value(text)


def hidden_value(text: str) -> Unreadable:
    return Unreadable(text, _HIDDEN)


def literal(token: str) -> str:
    """Raises UnknownFormat."""
    if len(token) == 1:
        return token
    if token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1]
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    if token[0] in "_*" or _HARMLESS_BRACKETS.fullmatch(token):  # space that only aligns, or a colour
        return ""
    raise UnknownFormat  # such as the numerals of another script
