"""Finds a sign-in page's form and its two boxes, and stops where it asks for more than a password."""

import re

from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.controls import Control, Form
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission, prepare

_TYPED = ("text", "email", "tel", "number", "password")
_NAMES_A_USER = re.compile(r"user|login|e.?mail|account")
_SIGNS_IN = re.compile(
    r"(?i)(log|sign).?[io]n|anmelden|einloggen|(se )?connecter|connexion|entrar|iniciar sesión|accedi|inloggen|войти"
    r"|ログイン|登录|로그인"
)
_SECOND_FACTOR = re.compile(r"(?<![a-z])t?otp|(?<![a-z])mfa|2fa|two.?factor|one.?time|authenticator")


def fill_sign_in(page: Page, sign_in: SignIn, password: str, charset: str | None) -> Submission:
    """Raises Permanent, whose detail holds neither the user nor the password."""
    form = _choose_form(page, sign_in)
    if extra := extra_check(page, [form]):
        fix = "Ask the site for a service account that signs in with a password alone."
        raise _unusable(page, f"asks for {extra}, so no sign-in was attempted. {fix}")
    password_box = _password_box(page, form, sign_in)
    fields = {_user_box(page, form, password_box, sign_in).name: sign_in.user, password_box.name: password}
    fields |= _button_field(page, form)
    return prepare(page, form, Job(job_id="sign-in", pageurl=str(page.url), fields=fields), usual_charset=charset)


def extra_check(page: Page, forms: list[Form]) -> str | None:
    """What these forms ask for that is never answered on a sign-in. A vendor's script alone asks for nothing."""
    controls = [control for form in forms for control in form.controls if not control.disabled]
    if (
        any(not widget.is_script and widget.form in (None, *forms) for widget in page.widgets)
        or any(form.other_check for form in forms)
        or any("captcha" in _hints(control) and not control.value for control in controls)
    ):
        return "a CAPTCHA"
    if any(control.kind in _TYPED and _SECOND_FACTOR.search(_hints(control)) for control in controls):
        return "a second factor"
    return None


def password_boxes(form: Form) -> list[Control]:
    """A hidden one beside another is there to mislead a browser's autofill."""
    return _shown_first([control for control in _boxes(form) if control.kind == "password"])


def _choose_form(page: Page, sign_in: SignIn) -> Form:
    if sign_in.form:
        forms = page.select_forms(sign_in.form)
    elif sign_in.password_field:
        forms = [form for form in page.forms if sign_in.password_field in form.by_name()]
    else:
        forms = [form for form in page.forms if len(password_boxes(form)) == 1]
        forms = [form for form in forms if "new-password" not in _hints(password_boxes(form)[0])] or forms
    if not forms:
        fix = "Fix sign_in.pageurl, or name the form with sign_in.form and sign_in.password_field."
        raise _unusable(page, f"has no such form as a sign-in needs, with one password box. {fix}")
    # Many pages repeat their sign-in form in a menu.
    if len({(form.attributes.get("action"), *(box.name for box in _boxes(form))) for form in forms}) > 1:
        raise _unusable(page, f"has {len(forms)} forms that could be the sign-in. Name one with sign_in.form.")
    return forms[0]


def _password_box(page: Page, form: Form, sign_in: SignIn) -> Control:
    boxes = _named(form, sign_in.password_field) if sign_in.password_field else password_boxes(form)
    if len(boxes) != 1:
        raise _no_box(page, form, "password")
    return boxes[0]


def _user_box(page: Page, form: Form, password_box: Control, sign_in: SignIn) -> Control:
    if sign_in.user_field:
        boxes = _named(form, sign_in.user_field)
    else:
        before = [box for box in _boxes(form)[: _boxes(form).index(password_box)] if box.kind != "password"]
        before = _shown_first(before)
        boxes = [box for box in before if "username" in box.attributes.get("autocomplete", "")]
        boxes = boxes or [box for box in before[-2:] if _NAMES_A_USER.search(_own_name(box))] or before
    if not boxes or boxes[-1] is password_box:
        raise _no_box(page, form, "user")
    return boxes[-1]


def _button_field(page: Page, form: Form) -> dict[str, str]:
    """Where the form can also register an account, its first button may be the one for that."""
    buttons = [button for button in form.buttons if any(map(_SIGNS_IN.fullmatch, page.captions.of(button)))]
    is_one_of_several = len(buttons) == 1 and len(form.buttons) > 1 and buttons[0].kind == "submit"
    return {buttons[0].name: buttons[0].value} if is_one_of_several and buttons[0].name and buttons[0].value else {}


def _shown_first(boxes: list[Control]) -> list[Control]:
    return [box for box in boxes if not box.is_hidden] or boxes


def _own_name(box: Control) -> str:
    """Without what a framework puts before it, as in login[domain] or Login1$Domain."""
    return re.split(r"[\[$:.]", box.name.lower())[-1]


def _boxes(form: Form) -> list[Control]:
    return [control for control in form.controls if control.kind in _TYPED and control.name and not control.disabled]


def _named(form: Form, name: str) -> list[Control]:
    return [box for box in _boxes(form) if box.name == name]


def _hints(control: Control) -> str:
    return " ".join(control.attributes.get(key, "") for key in ("name", "id", "autocomplete")).lower()


def _no_box(page: Page, form: Form, what: str) -> Permanent:
    names = printable(", ".join(box.name for box in _boxes(form))) or "none"
    return _unusable(page, f"has no box that is plainly the {what}'s (found: {names}). Set sign_in.{what}_field.")


def _unusable(page: Page, problem: str) -> Permanent:
    return Permanent(Reason.BAD_FORM, f"{page.where} {problem}")
