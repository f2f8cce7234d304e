"""OpenDocument's styles, as far as they say what a cell is or hide a sheet."""

from xml.etree.ElementTree import Element

from captcha_pipeline_client.sheets.workbooks.format_codes import Condition
from captcha_pipeline_client.sheets.workbooks.sheet import GENERAL

OFFICE, TABLE, TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_CODES = {  # short and long
    "year": ("yy", "yyyy"),
    "month": ("m", "mm"),
    "month-name": ("mmm", "mmmm"),
    "day": ("d", "dd"),
    "quarter": ("q", "qq"),
    "week-of-year": ("ww", "ww"),
    "era": ("g", "ggg"),
    "day-of-week": ("ddd", "dddd"),
    "hours": ("h", "hh"),
    "minutes": ("m", "mm"),
    "seconds": ("s", "ss"),
    "am-pm": ("AM/PM", "AM/PM"),
}


class Styles:
    def __init__(self) -> None:
        self._data_style_of: dict[str | None, str | None] = {}
        self._codes: dict[str | None, str] = {}
        self._conditions: dict[str | None, list[tuple[Condition, str | None]]] = {}
        self._hiding: set[str | None] = set()

    def add(self, root: Element) -> None:
        for element in root.iter():
            name = element.get(f"{_STYLE}name")
            if element.tag == f"{_STYLE}style":
                inherited = self._data_style_of.get(element.get(f"{_STYLE}parent-style-name"))
                self._data_style_of[name] = element.get(f"{_STYLE}data-style-name", inherited)
                if any(child.get(f"{TABLE}display") == "false" for child in element):
                    self._hiding.add(name)
            elif name and element.tag.startswith(_NUMBER):
                is_moment = element.tag in (f"{_NUMBER}date-style", f"{_NUMBER}time-style")
                self._codes[name] = _code(element) if is_moment else GENERAL if _is_general(element) else ""
                self._conditions[name] = [
                    (condition, branch.get(f"{_STYLE}apply-style-name"))
                    for branch in element.iterfind(f"{_STYLE}map")
                    if (condition := Condition.parse(branch.get(f"{_STYLE}condition", "").removeprefix("value()")))
                ]

    def format(self, style: str | None, value: float) -> str:
        """The format code of a date or a time, or GENERAL. It is empty for any other format."""
        if not (name := self._data_style_of.get(style)):
            return GENERAL
        branches = (branch for condition, branch in self._conditions.get(name, ()) if condition.holds(value))
        return self._codes.get(next(branches, name), "")

    def hides(self, sheet: Element) -> bool:
        return sheet.get(f"{TABLE}style-name", "") in self._hiding


def _is_general(style: Element) -> bool:
    """Excel gives a style to numbers without a format too, and saves as much of their text as fits the column."""
    parts = [(part.tag, part.attrib) for part in style]
    plain = [(f"{_NUMBER}number", {f"{_NUMBER}min-integer-digits": "1"})]
    return style.tag == f"{_NUMBER}number-style" and parts == plain


def _code(style: Element) -> str:
    pieces = [f"[$-{language}]"] if (language := style.get(f"{_NUMBER}language")) else []
    is_elapsed = style.get(f"{_NUMBER}truncate-on-overflow") == "false"
    for part in style:
        name = part.tag.removeprefix(_NUMBER) + ("-name" if part.get(f"{_NUMBER}textual") == "true" else "")
        if name == "text":
            pieces += [f"\\{char}" for char in part.text or ""]
        elif name in _CODES:
            code = _CODES[name][part.get(f"{_NUMBER}style") == "long"]
            pieces.append(f"[{code}]" if is_elapsed else code)
            is_elapsed = False
            if places := min(int(part.get(f"{_NUMBER}decimal-places", 0)), 3):
                pieces.append("." + "0" * places)
    return "".join(pieces)
