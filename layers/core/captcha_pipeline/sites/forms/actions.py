"""Reads reCAPTCHA v3 actions from a page's inline scripts and attributes, and tells which form each belongs to."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from captcha_pipeline.sites.forms.controls import Form

_QUOTE = "[\"'`]"
_ACTION = rf"{_QUOTE}(?P<action>[\w/-]{{1,100}}){_QUOTE}"
_EXECUTE = re.compile(
    rf"""grecaptcha\s*+\??\.\s*+execute\s*+\([^{{}};]{{0,200}}+\{{[^{{}}]{{0,200}}?(?<![\w-])
        (?: action{_QUOTE}?\s*+:\s*+(?:{_ACTION}|(?P<variable>[\w$]{{1,100}})\s*+[,}}]) | action\s*+[,}}] )""",
    re.VERBOSE,
)
_CONSTANT = re.compile(rf"\b(?:const|let|var)\s++(?P<name>[\w$]{{1,100}})\s*+=\s*+{_ACTION}")
_MENTION = re.compile(rf"(?:#|{_QUOTE})([\w-]{{1,100}}+)")
# Contact Form 7 calls `execute` from a file, with an action that it states in the page.
_CONTACT_FORM_7 = re.compile(rf"wpcf7_recaptcha\s*+=[^;]{{0,500}}?contactform{_QUOTE}?\s*+:\s*+{_ACTION}")
_ACTION_ATTRIBUTE = re.compile(r"data-g?-?recaptcha[\w-]{0,20}-action", re.ASCII)


def selectors_in(html: str) -> list[str]:
    """For the attributes of this page that may state an action. No selector can match a part of their names."""
    return [f"[{name}]" for name in set(_ACTION_ATTRIBUTE.findall(html)[:100])]


class _Call(NamedTuple):
    action: str
    form: Form | None  # that the script lies in
    mentions: list[str]  # what may be the ids of elements, in the code that leads up to the call


@dataclass(repr=False)
class Actions:
    _calls: list[_Call] = field(default_factory=list)

    def notice(self, code: str, form: Form | None) -> None:
        if "recaptcha" not in code:
            return
        constants: dict[str, list[str]] = {}
        for match in _CONSTANT.finditer(code):
            constants.setdefault(match["name"], []).append(match["action"])
        start = 0
        for call in _EXECUTE.finditer(code):
            actions = [call["action"]] if call["action"] else constants.get(call["variable"] or "action", [])[:10]
            mentions = _MENTION.findall(code, start, call.start())
            self._calls += (_Call(action, form, mentions) for action in actions)
            start = call.end()
        if stated := _CONTACT_FORM_7.search(code):
            self._calls.append(_Call(stated["action"], None, ["_wpcf7"]))

    def notice_attributes(self, attributes: dict[str, str], form: Form) -> None:
        """Drupal, among others, states it on the token's field, for a script in a file."""
        stated = (value for name, value in attributes.items() if value and _ACTION_ATTRIBUTE.fullmatch(name))
        self._calls += (_Call(action, form, []) for action in stated)

    def of(self, forms: list[Form], form: Form | None) -> list[str]:
        """The form's own actions, else those that are no other form's."""
        owners = _owners(forms) if self._calls else {}
        found: dict[Form | None, dict[str, None]] = {}
        for call in self._calls:
            mentioned = next((owners[word] for word in reversed(call.mentions) if word in owners), [None])
            owner = form if form in mentioned else mentioned[0]
            found.setdefault(call.form or owner, {})[call.action] = None
        outside_forms = {call.action: None for call in self._calls if call.form is None}
        serves_every_form = outside_forms if len(outside_forms) == 1 else {}
        return list(found.get(form) or found.get(None) or serves_every_form)


def _owners(forms: list[Form]) -> dict[str, list[Form | None]]:
    """The forms that a script may mean by each word."""
    owners: dict[str, list[Form | None]] = {}
    for form in forms:
        words = {form.attributes.get("id"), form.attributes.get("name")}
        words |= {control.attributes.get("id") for control in form.controls}
        words |= {control.name for control in form.controls if control.kind == "hidden"}
        for word in filter(None, words):
            owners.setdefault(word, []).append(form)
    return owners
