"""Text that a spreadsheet has put in place of a cell's value."""

import re

_ERRORS = (
    "N/A N/D N/B N/V NV I/T PUUTTUU! SAKNAS! YOK Н/Д HIÁNYZIK NENÍ_K_DISPOZICI GETTING_DATA "  # noqa: RUF001
    "REF! VALUE! NAME? DIV/0! NUM! NULL! SPILL! CALC! FIELD! BLOCKED! BUSY! CONNECT! UNKNOWN! ERROR! "
    "BEZUG! WERT! ZAHL! ÜBERLAUF! VALEUR! NOM? NOMBRE! NUL! VALORE! NOME? RIF! NULLO! VALOR! NÚM! NULO! "
    "¡VALOR! ¡REF! ¡DIV/0! ¡NUM! ¡NULO! ¿NOMBRE? WAARDE! NAAM? VERW! DEEL/0! DELING.DOOR.0! GETAL! LEEG! "
    "ARG! ADR! NAZWA? DZIEL/0! LICZBA! VÄRDEFEL! NAMN? REFERENS! DIVISION/0! VÆRDI! VERDI! NAVN? REFERENCE! "
    "ЗНАЧ! ССЫЛКА! ИМЯ? ДЕЛ/0! ЧИСЛО! ПУСТО! HODNOTA! ODKAZ! ÉRTÉK! HIV! DEĞER! BAŞV! ARVO! VIITTAUS! JAKO/0!"
)
ERROR_VALUE = re.compile("#(?:" + "|".join(map(re.escape, _ERRORS.split())) + r")|(?:Err|Fehler) ?:\d{3}")
ROUNDED_NUMBER = (
    "looks like a long number that a spreadsheet has rounded. Format the column as text, and enter its numbers again."
)
_WITH_EXPONENT = re.compile(r"-?\d+(?:[.,](?P<decimals>\d+))?E\+(?P<exponent>\d{2,3})")


def may_hold_damage(row_text: str) -> bool:
    return "#" in row_text or "E+" in row_text or "r:" in row_text or "r :" in row_text


def damage_in(text: str) -> str | None:
    """In words that follow "this cell"."""
    if ERROR_VALUE.fullmatch(text := text.strip()):
        return f"shows the error value {text}. Fix its formula, or empty the cell."
    if len(text) >= 3 and not text.strip("#"):
        return "holds only # signs, as a spreadsheet shows what does not fit. Widen the column, and save again."
    number = _WITH_EXPONENT.fullmatch(text)
    return ROUNDED_NUMBER if number and int(number["exponent"]) > len(number["decimals"] or "") else None
