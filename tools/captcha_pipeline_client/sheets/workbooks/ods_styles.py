"""OpenDocument's styles, as far as they say what a cell is or hide a sheet."""

from xml.etree.ElementTree import Element

OFFICE, TABLE, TEXT, _STYLE, _NUMBER = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "table", "text", "style", "datastyle")
)
_CODES = {  # short and long
    "year": ("yy", "yyyy"),
    "month": ("m", "mm"),
    "month-name": ("mmm", "mmmm"),
    "day": ("d", "dd"),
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
        self._hiding: set[str | None] = set()

    def add(self, root: Element) -> None:
        for element in root.iter():
            name = element.get(f"{_STYLE}name")
            if element.tag in (f"{_NUMBER}date-style", f"{_NUMBER}time-style"):
                self._codes[name] = _code(element)
            elif element.tag == f"{_STYLE}style":
                inherited = self._data_style_of.get(element.get(f"{_STYLE}parent-style-name"))
                self._data_style_of[name] = element.get(f"{_STYLE}data-style-name", inherited)
                if any(child.get(f"{TABLE}display") == "false" for child in element):
                    self._hiding.add(name)

    def format(self, style: str | None) -> str | None:
        """The format code of a date or a time. It is empty for any other format, and None if there is no format."""
        data_style = self._data_style_of.get(style)
        return self._codes.get(data_style, "") if data_style else None

    def hides(self, sheet: Element) -> bool:
        return sheet.get(f"{TABLE}style-name", "") in self._hiding


def _code(style: Element) -> str:
    pieces = []
    is_elapsed = style.get(f"{_NUMBER}truncate-on-overflow") == "false"
    for part in style:
        name = part.tag.removeprefix(_NUMBER) + ("-name" if part.get(f"{_NUMBER}textual") == "true" else "")
        if name == "text":
            pieces += [f"\\{char}" for char in part.text or ""]
        elif name in _CODES:
            code = _CODES[name][part.get(f"{_NUMBER}style") == "long"]
            pieces.append(f"[{code}]" if is_elapsed else code)
            is_elapsed = False
    return "".join(pieces)
