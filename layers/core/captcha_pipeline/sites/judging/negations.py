"""Whether the words before a phrase deny it, as "has not yet been" denies "sent"."""

import re

_NOT = """no not cannot never nothing unable failed nicht nichts kein keine non pas não niet nie inte ikke не tidak
    không""".split()  # noqa: SIM905
# Only these may stand between. With any word, "Printer not working has been created" would be denied too.
_BETWEEN = r"""yet be been being get to was were has have \w+ly erfolgreich korrekt été pu être \w+ment se ha han sido
    fue pudo puede podido ser foi pôde pode è stat[oa] può essere \w+mente worden correct succesvol został[ao]? może być
    blitt blevet был.? может быть успешно dapat được""".split()  # noqa: SIM905
_NEGATION = re.compile(
    rf"(?:(?:\b(?:{'|'.join(_NOT)}|from being)|n['\u2019]t|(?:^|[.!:] )no \w+ (?:was|were|has|have)) "
    rf"(?:(?:{'|'.join(_BETWEEN)}) ){{0,4}}|[不未非没沒][有能]?|无法|無法|ไม่)$",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"(?:\b(?:not|cannot|nicht|niet|inte|ikke|be|been)|n['\u2019]t)$", re.IGNORECASE)
_LOOK_BACK = 48  # characters


def is_denied(line: str, start: int, earlier: str = "") -> bool:
    """`earlier` is what the page shows before this line. "not<br>sent" is one sentence, and "No<br>Sent" is two."""
    earlier = earlier[-_LOOK_BACK:]
    is_a_cause = not start and earlier.lower().endswith("failed")  # as under the heading "Verification failed"
    goes_on = _UNFINISHED.search(earlier) or not (line[0].isupper() or is_a_cause)
    if earlier and start < _LOOK_BACK and goes_on:
        line, start = f"{earlier} {line[:start]}", len(earlier) + 1 + start
    return _NEGATION.search(line, max(0, start - _LOOK_BACK), start) is not None
