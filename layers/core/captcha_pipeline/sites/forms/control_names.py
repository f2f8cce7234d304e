"""Which control a job's key means: the one of that name, else the one with that label, else that name in any case."""

import re
from collections.abc import Collection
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
_DIGITS = re.compile(r"\d")
_MAX_COMPARED = 2000  # names and labels, in the search for the nearest


class Meant(NamedTuple):
    name: str
    control: Control | None = None  # if the label is that of one among several controls of this name


def comparable(label: str) -> str:
    """Without case, spacing, or a closing * or :, and with quotes and dashes as they are typed."""
    return "".join(normalize("NFKC", label).casefold().translate(_AS_TYPED).split()).rstrip("*:").lstrip("*")


class Names:
    def __init__(self, form: Form, captions: Captions) -> None:
        self.groups = form.by_name()
        self._captions = captions

    def meanings(self, key: str) -> list[Meant]:
        """More than one if the label is ambiguous."""
        if key in self.groups:
            return [Meant(key)]
        labelled = next((list(found) for index in self._indexes if (found := index.get(comparable(key)))), [])
        return labelled or [Meant(name) for name in self._field_names if name.casefold() == key.casefold()]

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
        """The label or name that a key which means nothing is most like; of a file control, as files.NAME."""
        return self._closest(key, self._field_names, 0.6)

    def misspelt(self, key: str, filled: Collection[str]) -> str | None:
        """The same, if the key is a slip or two from a field that is not `filled`. Line 2 is no slip for Line 1."""
        near = self._closest(key, [name for name in self._field_names if name not in filled], 0.85)
        return near if near and _DIGITS.sub("", comparable(near)) != _DIGITS.sub("", comparable(key)) else None

    def takes_files(self, name: str) -> bool:
        return {control.kind for control in self.groups[name]} == {"file"}

    def _closest(self, key: str, names: list[str], cutoff: float) -> str | None:
        spelled = {
            comparable(text): f"files.{text}" if self.takes_files(name) else text
            for name in names[:_MAX_COMPARED]
            for text in (name, self.label(name))
        }
        close = get_close_matches(comparable(key)[:100], [text for text in spelled if 0 < len(text) <= 100], 1, cutoff)
        return spelled[close[0]] if close else None

    @cached_property
    def _field_names(self) -> list[str]:
        return [name for name, group in self.groups.items() if any(control.is_field for control in group)]

    def _labels(self, name: str) -> list[str]:
        shown = [control for control in self.groups.get(name, ()) if control.kind != "hidden"]
        if not shown:
            return []
        if len(shown) > 1 or shown[0].kind == "radio":
            return self._captions.of_group(shown[0]) if shown[0].kind in BOXES else []
        return self._captions.of_lone_checkbox(shown[0]) if shown[0].kind == "checkbox" else self._captions.of(shown[0])

    def _own_labels(self, control: Control) -> list[str]:
        own = self._captions.of(control)
        return own if own or control.kind != "checkbox" else list(filter(None, [self._captions.of_option(control)]))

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
                    for label in self._own_labels(control):
                        index.setdefault(comparable(label), {})[meant] = None
        return indexes
