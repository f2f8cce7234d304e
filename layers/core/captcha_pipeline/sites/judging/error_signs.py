"""The usual signs of a refusal. They prove none, but they cast doubt on a success that rests on little."""

import re
from typing import Any

from captcha_pipeline.sites.judging.evidence import Evidence, Purpose

_NOTES = ":is([class*=error i], [id*=error i], [class*=danger i], .invalid-feedback):not(html, body, form, a, button)"
_FAILED = re.compile("error|fail|invalid|spam|false", re.IGNORECASE)


def shows_a_new_error(evidence: Evidence) -> bool:
    notes = evidence.new_elements(_NOTES, Purpose.PROOF)
    return any(note.text for note in notes) or evidence.has("[aria-invalid=true]", Purpose.PROOF)


def reports_an_error(data: Any) -> bool:
    """Of JSON. WordPress, for one, answers 200 with {"success": false}."""
    if not isinstance(data, dict):
        return False
    outcomes = [data.get(key) for key in ("success", "ok", "status", "result")]
    has_failed = any(each is False or (isinstance(each, str) and _FAILED.search(each)) for each in outcomes)
    return has_failed or any(
        data.get(key) not in (None, False, "", "0", "false", [], {}) for key in ("error", "errors")
    )
