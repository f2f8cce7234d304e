"""Which control a job's key means: the one of that name, else the one with that label."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.captions import Captions
from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control, Form

_REMARK = re.compile(r"[*:]*+\((?:required|optional)\)$")
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
_MAX_COMPARED = 2000  # names and labels, in the search for the nearest


class Meant(NamedTuple):
    name: str
    control: Control | None = None  # if the label is that of one among several controls of this name


def comparable(label: str) -> str:
    """Without case, spacing, or a closing * or :, and with quotes and dashes as they are typed."""
    return "".join(normalize("NFKC", label).casefold().translate(_AS_TYPED).split()).rstrip("*:").lstrip("*")


class Names:
    def __init__(self, form: Form, read_captions: Callable[[], Captions]) -> None:
        self.groups = form.by_name()
        self._read_captions = read_captions

    def meanings(self, key: str) -> list[Meant]:
        """More than one if the label is ambiguous."""
        if key in self.groups:
            return [Meant(key)]
        return next((list(found) for index in self._indexes if (found := index.get(comparable(key)))), [])

    def find(self, key: str, section: str = "fields") -> Meant | None:
        """Raises Permanent if the label is ambiguous."""
        found = self.meanings(key)
        if len(found) > 1:
            names = ", ".join(printable(meant.name, 60) for meant in found[:5])
            problem = f"is the label of {len(found)} controls ({names}). Give the name of one instead."
            raise Permanent(Reason.BAD_FIELD, f"{section}.{printable(key)} {problem}")
        return found[0] if found else None

    def label(self, name: str) -> str:
        return next(iter(self._labels(name)), "")

    def nearest(self, key: str) -> str | None:
        """The label or name that a key which means nothing is most like."""
        fields = [name for name, group in self.groups.items() if any(control.is_field for control in group)]
        spelled = {comparable(text): text for name in fields[:_MAX_COMPARED] for text in (name, self.label(name))}
        close = get_close_matches(comparable(key)[:100], [text for text in spelled if 0 < len(text) <= 100], n=1)
        return spelled[close[0]] if close else None

    def _labels(self, name: str) -> list[str]:
        shown = [control for control in self.groups.get(name, ()) if control.kind != "hidden"]
        if not shown:
            return []
        captions = self._read_captions()
        if len(shown) > 1 or shown[0].kind == "radio":
            return captions.of_group(shown[0]) if shown[0].kind in BOXES else []
        return captions.of(shown[0]) or (captions.of_group(shown[0]) if shown[0].kind in BOXES else [])

    @cached_property
    def _indexes(self) -> list[dict[str, dict[Meant, None]]]:
        """Fields' labels; the same less a remark such as "(required)"; the labels of single boxes; and buttons'."""
        whole, shortened, parts, buttons = indexes = [dict[str, dict[Meant, None]]() for _ in range(4)]
        for name, group in self.groups.items():
            if any(control.is_field for control in group):
                for label in map(comparable, self._labels(name)):
                    whole.setdefault(label, {})[Meant(name)] = None
                    shortened.setdefault(_REMARK.sub("", label), {})[Meant(name)] = None
            is_shared = sum(control.is_field for control in group) > 1
            twins: dict[str, Control] = {}  # a long form repeats its buttons at the top
            for control in group:
                is_button = control.kind in SUBMIT_BUTTONS
                if is_button or (is_shared and control.kind not in ("hidden", "radio")):
                    index = buttons if is_button else parts if control.kind == "checkbox" else whole
                    is_twin = is_button and name and "formaction" not in control.attributes
                    meant = Meant(name, twins.setdefault(control.value, control) if is_twin else control)
                    for label in self._read_captions().of(control):
                        index.setdefault(comparable(label), {})[meant] = None
        return indexes
