"""The standard's entry list, with a job's fields merged in."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control, Form
from captcha_pipeline.sites.forms.values import TEXT_KINDS
from captcha_pipeline.sites.html.charsets import standard_name

Value = str | bool | tuple[str, ...]  # True ticks a box or presses a button, and False leaves the name out
Fields = Mapping[str, Value]


class Upload(NamedTuple):
    name: str
    content_type: str
    content: bytes


Uploads = Mapping[str, tuple[Upload, ...]]  # by a file control's name
NO_FILE = Upload("", "application/octet-stream", b"")


class Entry(NamedTuple):
    name: str
    value: str  # of a file, its name
    file: Upload | None = None


def entry_list(form: Form, fields: Fields, uploads: Uploads, button: Control | None, charset: str) -> list[Entry]:
    """A field takes the place of the controls of its name; one that the form lacks comes last. Raises Permanent."""
    groups = form.by_name()
    replaced: dict[Control, list[Entry]] = {}
    added: list[Entry] = []
    for name, value in fields.items():
        if name in groups:
            replaced.update(_replace(groups[name], value, button))
        else:
            added += (Entry(name, text) for text in texts_of("on" if value is True else value))
    for name, files in uploads.items():
        attached = [Entry(name, file.name, file) for file in files]
        inputs = [control for control in groups.get(name, ()) if control.kind == "file"]
        replaced.update(_attach(inputs, attached))
        added += [] if inputs else attached
    entries: list[Entry] = []
    for control in form.controls:
        own = replaced[control] if control in replaced else list(_own_entries(control, button, charset))
        entries += own
        if own and control.kind in (*TEXT_KINDS, "textarea", "hidden"):
            dirname = control.attributes.get("dirname")
            if dirname and dirname not in fields:
                entries.append(Entry(dirname, control.direction))
    return entries + added


def _own_entries(control: Control, button: Control | None, charset: str) -> Iterator[Entry]:
    if control is button and control.kind == "image":
        yield from (Entry(f"{control.name}.{axis}" if control.name else axis, "0") for axis in "xy")
    elif not control.name or (control is not button and (control.disabled or control.kind in SUBMIT_BUTTONS)):
        return
    elif control.kind == "hidden" and control.name.lower() == "_charset_":
        yield Entry(control.name, standard_name(charset))
    else:
        yield from (
            Entry(control.name, value, NO_FILE if control.kind == "file" else None) for value in control.defaults()
        )


def texts_of(value: Value | None) -> tuple[str, ...]:
    return () if value is None or isinstance(value, bool) else (value,) if isinstance(value, str) else value


def _replace(group: list[Control], value: Value, button: Control | None) -> dict[Control, list[Entry]]:
    name = group[0].name
    if value is True:
        return {} if button in group else _tick(group)
    texts = texts_of(value)
    if all(control.kind == "file" for control in group) and value is not False:
        if any(texts):
            raise _bad_field(name, "is a file input. Give the file under files, not fields.")
        return {}
    if len(texts) == len(group):  # one each, since some frameworks pair repeated names up by their order
        return {control: [Entry(name, text)] for control, text in zip(group, texts, strict=True)}
    return {control: [] for control in group} | {group[0]: [Entry(name, text) for text in texts]}


def _attach(inputs: list[Control], files: list[Entry]) -> dict[Control, list[Entry]]:
    if len(files) <= len(inputs):
        return {control: [file] for control, file in zip(inputs, files, strict=False)}
    return dict.fromkeys(inputs[:1], files)


def _tick(group: list[Control]) -> dict[Control, list[Entry]]:
    """A hidden input of the same name stays, as it does when a person ticks the box."""
    name = group[0].name
    boxes = [control for control in group if control.kind in BOXES]
    if not boxes:
        raise _bad_field(name, "is not a box, so true cannot tick it. Give its value as text.")
    if len(boxes) > 1:
        raise _bad_field(name, f"names {len(boxes)} boxes, so true does not say which to tick. Give the values.")
    return {boxes[0]: [Entry(name, boxes[0].value)]}


def _bad_field(name: str, problem: str) -> Permanent:
    return Permanent(Reason.BAD_FIELD, f"fields.{printable(name)} {problem}")
