"""Keeps a spreadsheet from running text in a CSV file as a formula.

A spreadsheet that expects another separator ignores the file's quotes, so a cell may also start at a semicolon, a tab
or a line break within the text. An apostrophe goes in each such place that a formula's sign follows.
"""

import re

# Some locales' spreadsheets also run the full-width signs. Apostrophes before a sign count, so that escaping is undone.
_BEFORE_A_SIGN = "(?=['\" \u00a0\u3000]*[=+\\-@\uff1d\uff0b\uff0d\uff20])"
_IN_COMMA_FILES = re.compile(f"(^|[;\t\r\n]){_BEFORE_A_SIGN}")
_IN_OTHER_FILES = re.compile(f"(^|[,;\t\r\n]){_BEFORE_A_SIGN}")
_ESCAPE = re.compile(f"(^|[,;\t\r\n])'{_BEFORE_A_SIGN}")
_PLAIN_NUMBER = re.compile(r"-\d[\d.,]*%?")


def escape_formulas(text: str, separator: str = ",") -> str:
    # Where commas separate, the quotes around a cell cover its commas.
    return (_IN_COMMA_FILES if separator == "," and ",'" not in text else _IN_OTHER_FILES).sub(r"\1'", text)


def unescape_formulas(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "'" in text else text


def is_plain_number(text: str) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(text))
