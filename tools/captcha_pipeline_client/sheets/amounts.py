"""The number in a text such as 1,795.50, 1.795,50 € or (12.00)."""

import re
from functools import lru_cache

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₺₽]|CHF|EUR|USD|GBP|JPY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|Fr\.|kr\.?|zł|Kč)"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-\u2212])?(?:{_CURRENCY}\s?(?(sign)|(?P<late_sign>-)?))?"
    rf"(?P<digits>[0-9](?:[0-9.,'\u2019\s]*[0-9])?)(?P<last_sign>-)?(?:\s?{_CURRENCY})?(?(open)\))"
)
_WITH_POINT, _WITH_COMMA = (
    re.compile(
        rf"(?P<whole>[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}'\u2019\s][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
        rf"(?:[{point}](?P<decimals>[0-9]+))?"
    )
    for group, point in (",.", ".,")
)
_FULL_WIDTH = {ord(char) + 0xFEE0: char for char in "0123456789.,-"}
_LONGEST = 40
# Most cells are words, and this says so at a glance.
may_be_a_number = re.compile(rf"\s*+[-(\u2212\uff0d]*{_CURRENCY}?\s?-?\d").match


def readings(text: str) -> tuple[str | None, str | None]:
    """The plain number if decimals follow a point, and if they follow a comma."""
    if len(text) > _LONGEST:
        return None, None
    if text.isdigit() and text.isascii():
        return text, text
    if not (amount := _AMOUNT.fullmatch((text if text.isascii() else text.translate(_FULL_WIDTH)).strip())):
        return None, None
    sign = "-" if amount["open"] or amount["sign"] or amount["late_sign"] or amount["last_sign"] else ""
    return _plain_readings(sign, amount["digits"])


def plain_number(text: str) -> str | None:
    """None for a text that can be read two ways, as 1,795 can."""
    with_point, with_comma = readings(text)
    return None if with_point and with_comma and with_point != with_comma else with_point or with_comma


@lru_cache(maxsize=4096)
def _plain_readings(sign: str, digits: str) -> tuple[str | None, str | None]:
    with_point, with_comma = (
        number and sign + re.sub(r"\D", "", number["whole"]) + (f".{number['decimals']}" if number["decimals"] else "")
        for number in (_WITH_POINT.fullmatch(digits), _WITH_COMMA.fullmatch(digits))
    )
    return with_point, with_comma
