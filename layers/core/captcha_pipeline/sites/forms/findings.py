"""What a browser, or a careful person, would not have posted. `strict` refuses it, and a dry run reports it."""

from dataclasses import dataclass, field

from captcha_pipeline.base.validation import printable
from captcha_pipeline.sites.forms.constraints import objection
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import BOXES, Control
from captcha_pipeline.sites.forms.entries import Value, texts_of
from captcha_pipeline.sites.forms.field_values import Filling, offered_values
from captcha_pipeline.sites.forms.hidden_branches import out_of_sight
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission
from captcha_pipeline.sites.forms.token_fields import TokenFields
from captcha_pipeline.sites.html.charsets import can_hold

_MAX_SENTENCES = 5


@dataclass(repr=False)
class Findings:
    unknown: dict[str, str | None] = field(default_factory=dict)  # each key, and the field that it is most like
    missing: dict[str, str] = field(default_factory=dict)  # each name, and its label
    bad_values: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.unknown or self.missing or self.bad_values)

    def __str__(self) -> str:
        sentences = [
            f"fields.{printable(key, 80)} is no name or label of the form"
            + (f'. Did you mean "{printable(near, 80)}"?' if near else ".")
            for key, near in self.unknown.items()
        ]
        sentences += (
            f'"{printable(label or name, 80)}" is required, and empty.' for name, label in self.missing.items()
        )
        sentences += (f"{sentence}." for sentence in self.bad_values)
        more = [f"And {len(sentences) - _MAX_SENTENCES} more."] if len(sentences) > _MAX_SENTENCES else []
        return " ".join(sentences[:_MAX_SENTENCES] + more)


def inspect(
    page: Page, names: Names, filling: Filling, submission: Submission, token: TokenFields, unknown: list[str]
) -> Findings:
    unknown = [key for key in unknown if key not in token.names]
    findings = Findings({key: names.nearest(key) if index < 50 else None for index, key in enumerate(unknown)})
    findings.missing = {name: names.label(name) for name in _missing_required(page, submission, token.names)}
    for name, value in filling.fields.items():
        if name not in token.names and (against := objection(page, submission.form, names.groups[name], value)):
            findings.bad_values.append(f"fields.{printable(filling.keys[name], 80)} {against}")
    findings.bad_values += _unwritable(names, filling, submission) + _in_an_unknown_charset(filling, submission)
    if token.candidates:
        listed = ", ".join(printable(name, 60) for name in token.candidates[:5])
        findings.bad_values.append(f"the token could go in any of {listed}. Name the right one with token_field")
    return findings


def _unwritable(names: Names, filling: Filling, submission: Submission) -> list[str]:
    """A browser would write &#NNN; for such a character, and the site would store that. Its own options are safe."""
    if (charset := submission.charset) == "utf-8":
        return []
    texts = {
        f"fields.{printable(filling.keys.get(name, name), 80)}": set(texts_of(value))
        - offered_values(names.groups.get(name, []))
        for name, value in submission.fields.items()
    }
    for name, files in submission.uploads.items():
        texts[f"the name of the file for {printable(name, 80)}"] = {file.name for file in files}
    return [
        f"{subject} has a character that the form's character set, {charset}, cannot hold"
        for subject, given in texts.items()
        if not all(can_hold(charset, text) for text in given)
    ]


def _in_an_unknown_charset(filling: Filling, submission: Submission) -> list[str]:
    """Browsers would send it in their own country's character set, and a newer site would expect UTF-8."""
    if submission.is_charset_known:
        return []
    button = submission.button.name if submission.button else None
    unsure = (entry.name for entry in submission.entries({}) if not entry.value.isascii() and entry.name != button)
    if (name := next(unsure, None)) is None:
        return []
    return [
        f"{printable(filling.keys.get(name, name), 80)} has a character beyond ASCII, and the page does not say in "
        'which character set the site reads it. Set the target\'s charset: "utf-8", or for an old site "windows-1252"'
    ]


def _missing_required(page: Page, submission: Submission, token_fields: tuple[str, ...]) -> list[str]:
    filled = {entry.name for entry in submission.entries({}) if entry.value} | set(token_fields)
    groups = submission.form.by_name()
    missing = [
        name for name, group in groups.items() if _is_missing(group, name in filled, submission.fields.get(name))
    ]
    required = [control for name in missing for control in groups[name] if control.required]
    unseen = set(out_of_sight(page, required))
    return list(dict.fromkeys(control.name for control in required if control not in unseen))


def _is_missing(group: list[Control], is_filled: bool, given: Value | None) -> bool:
    required = [control for control in group if control.required]
    if not required or required[0].kind not in BOXES:
        return bool(required) and not is_filled
    if given is None:
        return not any(control.checked for control in group)
    # A hidden input of the same name does not answer for the box.
    unticked = {control.value for control in group if control.kind == "hidden"} | {""}
    return given is not True and not set(texts_of(given)) - unticked
