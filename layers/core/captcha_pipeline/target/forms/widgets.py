"""Recognises CAPTCHA widgets by the markup that their vendors document."""

import re
from dataclasses import dataclass, field, replace

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.target.forms.controls import Form
from captcha_pipeline.target.html.markup import Tag

V2, V3 = CaptchaType.RECAPTCHA_V2, CaptchaType.RECAPTCHA_V3
_CLASSES = {"cf-turnstile": CaptchaType.TURNSTILE, "h-captcha": CaptchaType.HCAPTCHA, "g-recaptcha": V2}
_RENDER = re.compile(r"[?&]render=(?!explicit\b|onload\b)([\w-]+)")
_EXECUTE = re.compile(
    r"""grecaptcha\s*+\.execute\([^(){}]{0,200}\{\s*+["']?action["']?\s*+:\s*+["']([\w/-]{1,100})["']"""
)


@dataclass(frozen=True, slots=True)
class Widget:
    types: tuple[CaptchaType, ...]  # what it may be, the likeliest first; empty if the markup does not say
    sitekey: str
    form: Form | None = None
    invisible: bool = False
    action: str | None = None
    token_field: str | None = None  # if the page names one
    enterprise: bool = False
    is_script: bool = False  # known from a script alone, which many sites load on every page

    def may_be(self, captcha_type: CaptchaType) -> bool:
        return not self.types or captcha_type in self.types


@dataclass
class Signs:
    """Elements and scripts are noted in any order, since each can change what the others mean."""

    _elements: list[Widget] = field(default_factory=list)
    _v3_keys: dict[str, None] = field(default_factory=dict)
    _actions: set[str] = field(default_factory=set)
    _vendors: set[str] = field(default_factory=set)

    def notice(self, tag: Tag, attributes: dict[str, str], form: Form | None) -> None:
        if tag.name == "script":
            self._notice_script(attributes.get("src", ""), tag.content or "")
        if "data-sitekey" not in attributes:
            return
        classes = attributes.get("class", "").split()
        types = tuple(captcha_type for name, captcha_type in _CLASSES.items() if name in classes)[:1]
        action = attributes.get("data-action") or None
        is_bound = tag.name in ("button", "input")
        if types == (V2,) and is_bound:  # both versions bind to a button in the same way
            types = (V3, V2) if action else (V2, V3)
        is_field = tag.name == "input" and attributes.get("type", "").lower() == "hidden"
        token_field = attributes.get("name" if is_field else "data-response-field-name")
        invisible = is_bound or attributes.get("data-size") == "invisible"
        self._elements.append(Widget(types, attributes["data-sitekey"].strip(), form, invisible, action, token_field))

    def widgets(self) -> list[Widget]:
        drawn = {widget.sitekey for widget in self._elements}
        undrawn = [Widget((V3,), key, is_script=True) for key in self._v3_keys if key not in drawn]
        return [self._in_light_of_scripts(widget) for widget in self._elements + undrawn]

    def _notice_script(self, src: str, code: str) -> None:
        if "/recaptcha/api.js" in src or "/recaptcha/enterprise.js" in src:
            self._vendors.add("recaptcha" if "/recaptcha/api.js" in src else "enterprise")
            self._v3_keys.update(dict.fromkeys(_RENDER.findall(src)))
        elif "/turnstile/" in src and "compat=recaptcha" in src:
            self._vendors.add("turnstile as recaptcha")
        self._actions.update(_EXECUTE.findall(code))

    def _in_light_of_scripts(self, widget: Widget) -> Widget:
        if widget.sitekey in self._v3_keys:
            only_action = next(iter(self._actions)) if len(self._actions) == 1 else None
            widget = replace(widget, types=(V3,), action=widget.action or only_action)
        if "recaptcha" in self._vendors or not {V2, V3} & set(widget.types):
            return widget
        if "turnstile as recaptcha" in self._vendors:
            return replace(widget, types=(CaptchaType.TURNSTILE,), token_field="g-recaptcha-response")
        return replace(widget, enterprise="enterprise" in self._vendors)
