"""Recognises CAPTCHA widgets by the markup that their vendors document."""

import re
from dataclasses import dataclass, field, replace

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.sites.forms.actions import Actions
from captcha_pipeline.sites.forms.controls import Form

V2, V3 = CaptchaType.RECAPTCHA_V2, CaptchaType.RECAPTCHA_V3
TURNSTILE, HCAPTCHA = CaptchaType.TURNSTILE, CaptchaType.HCAPTCHA
_CLASSES = {"cf-turnstile": TURNSTILE, "h-captcha": HCAPTCHA, "g-recaptcha": V2}
_SCRIPTS = {  # the first that matches a script's address
    "turnstile as recaptcha": re.compile(r"/turnstile/[^?]*+\?.*compat=recaptcha"),
    "turnstile": re.compile(r"/turnstile/v\d"),
    "hcaptcha": re.compile(r"hcaptcha\.com/1/api\.js"),
    "recaptcha": re.compile(r"/recaptcha/api\.js"),
    "enterprise": re.compile(r"/recaptcha/enterprise\.js"),
}
_RENDER = re.compile(r"[?&]render=(?!explicit\b|onload\b)([\w-]+)")
_RENDER_CALL = re.compile(r"\b(grecaptcha|turnstile|hcaptcha)\s*+\.render\s*+\([^{};]{0,200}+\{([^{}]{0,1000}+)")
_RENDER_OPTION = re.compile(r"""(?<![\w-])([\w-]{1,30}+)["']?\s*+:\s*+["'`]([\w/-]{1,1000}+)["'`]""")
# Only after a space, which spares addresses and patterns.
_COMMENT = re.compile(r"/(?<!\S/)(?:/[^\n]*+|\*.*?(?:\*/|\Z))", re.DOTALL)
_DRAWN_BY = {"grecaptcha": V2, "turnstile": TURNSTILE, "hcaptcha": HCAPTCHA}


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
    position: int | None = None  # of its element

    def may_be(self, captcha_type: CaptchaType) -> bool:
        return not self.types or captcha_type in self.types


@dataclass
class Signs:
    """Elements and scripts are noted in any order, since each can change what the others mean."""

    actions: Actions = field(default_factory=Actions)
    vendors: set[str] = field(default_factory=set)  # whose scripts the page loads
    _elements: list[Widget] = field(default_factory=list)
    _rendered: list[Widget] = field(default_factory=list)
    _v3_keys: dict[str, None] = field(default_factory=dict)

    def notice(self, tag: str, attributes: dict[str, str], form: Form | None, position: int) -> None:
        if form:
            self.actions.notice_attributes(attributes, form)
        if "data-sitekey" not in attributes:
            return
        classes = attributes.get("class", "").split()
        types = tuple(captcha_type for name, captcha_type in _CLASSES.items() if name in classes)[:1]
        action = attributes.get("data-action") or None
        is_bound = tag in ("button", "input")
        if types == (V2,) and is_bound:  # both versions bind to a button in the same way
            types = (V3, V2) if action else (V2, V3)
        is_field = tag == "input" and attributes.get("type", "").lower() == "hidden"
        token_field = attributes.get("name" if is_field else "data-response-field-name")
        invisible = is_bound or attributes.get("data-size") == "invisible"
        sitekey = attributes["data-sitekey"].strip()
        self._elements.append(Widget(types, sitekey, form, invisible, action, token_field, position=position))

    def widgets(self) -> list[Widget]:
        drawn = {widget.sitekey for widget in self._elements}
        rendered = [widget for widget in self._rendered if widget.sitekey not in drawn]
        scripts = [Widget((V3,), key, is_script=True) for key in self._v3_keys]
        return [self._in_light_of_scripts(widget) for widget in self._elements + rendered + scripts]

    def notice_script(self, src: str, code: str, form: Form | None) -> None:
        src = src[:2000]
        if vendor := next((name for name, address in _SCRIPTS.items() if address.search(src)), None):
            self.vendors.add(vendor)
        if vendor in ("recaptcha", "enterprise"):
            self._v3_keys.update(dict.fromkeys(_RENDER.findall(src)))
        if "captcha" not in code and "turnstile" not in code:
            return
        code = _COMMENT.sub("", code)
        self.actions.notice(code, form)
        for library, source in _RENDER_CALL.findall(code):
            options = dict(_RENDER_OPTION.findall(source))
            if sitekey := options.get("sitekey"):
                stated = (options.get("size") == "invisible", options.get("action"), options.get("response-field-name"))
                self._rendered.append(Widget((_DRAWN_BY[library],), sitekey, form, *stated, is_script=form is None))

    def _in_light_of_scripts(self, widget: Widget) -> Widget:
        if widget.sitekey in self._v3_keys:
            widget = replace(widget, types=(V3,))
        elif not widget.types:
            if likeliest := self._other_vendor(widget) or (V2 if "recaptcha" in self.vendors else None):
                return replace(widget, types=tuple(dict.fromkeys((likeliest, V2, V3, TURNSTILE, HCAPTCHA))))
        elif V2 in widget.types and (other := self._other_vendor(widget)):
            stands_in = other is TURNSTILE and "turnstile as recaptcha" in self.vendors
            token_field = "g-recaptcha-response" if stands_in else widget.token_field
            return replace(widget, types=(other,), token_field=token_field)
        only_enterprise = "enterprise" in self.vendors and "recaptcha" not in self.vendors
        return replace(widget, enterprise=only_enterprise and bool({V2, V3} & set(widget.types)))

    def _other_vendor(self, widget: Widget) -> CaptchaType | None:
        """Plugins keep reCAPTCHA's class for every vendor. The script tells which it is or, of several, the key."""
        has_turnstile = bool(self.vendors & {"turnstile", "turnstile as recaptcha"})
        if has_turnstile and re.match(r"[0-3]x[0-9]", widget.sitekey):
            return TURNSTILE
        if self.vendors & {"recaptcha", "enterprise"} or widget.sitekey.startswith("6L"):
            return None
        return TURNSTILE if has_turnstile else HCAPTCHA if "hcaptcha" in self.vendors else None
