"""What a corrected text becomes in a workbook's cell."""

from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from captcha_pipeline_client.sheets.amounts import plain_number
from captcha_pipeline_client.sheets.workbooks.cell_text import Formats, Shown, show
from captcha_pipeline_client.sheets.workbooks.format_codes import is_date
from captcha_pipeline_client.sheets.workbooks.sheet import DAY_ZERO, Cell, Number


def corrected_cell(own: Cell, text: str, formats: Formats) -> str | Number:
    """A number or a date stays one, so that the sheet's sums go on working, if its format then says the same."""
    if not isinstance(own, Number):
        return text
    if is_date(own.value, own.format):
        moment = _moment(text.strip(), formats.date)
        cell = moment and Number((moment - DAY_ZERO) / timedelta(days=1), own.format, text)
        return cell if cell and isinstance(shown := show(cell, formats), Shown) and text.strip() in shown else text
    if not (plain := plain_number(text)):
        return text
    cell = Number(float(plain), own.format, None if own.shown is None else text)
    if not isinstance(shown := show(cell, formats), Shown):
        return text
    is_same_number = (again := shown.plain or plain_number(shown.text)) and Decimal(again) == Decimal(plain)
    has_leading_zeros = plain.lstrip("-").startswith("0") and plain.lstrip("-")[1:2].isdigit()
    return cell if shown.text == text or (is_same_number and not has_leading_zeros) else text


def _moment(text: str, date_format: str | None) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    with suppress(ValueError):
        return datetime.strptime(text, date_format or "")  # noqa: DTZ007  # a sheet's dates have no zone
    return None
