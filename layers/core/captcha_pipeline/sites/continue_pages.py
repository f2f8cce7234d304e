"""Single sign-on passes the browser on with a form of hidden fields, which a script or a Continue button sends."""

import re

from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.forms import purposes
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission, prepare

_PROTOCOL_FIELDS = ({"SAMLResponse"}, {"SAMLRequest"}, {"SAMLart"}, {"wresult"}, {"id_token"}, {"code", "state"})
# A script sends the form, or its button is there only for browsers without scripts.
_SENDS_ITSELF = re.compile(r"\.submit\b|submit\.call\(|(?is:<noscript.{0,500}?(?:<button|type=.?submit))")
_CONTINUE = re.compile(
    r"(?i)\b(?:continue[r]?|proceed|weiter|fortfahren|continuar?|doorgaan|fortsätt|dalej|продолжить)\b|続行|继续"
)


def continuation(page: Page, *, follows_the_password: bool) -> Submission | None:
    """The post that such a page asks for. Raises Permanent.

    A page with anything to read and decide, such as a choice of buttons, is none. Only the direct reply to the
    password is known by its button alone: any other page could be the form that files a job.
    """
    forms = [form for form in page.forms if purposes.posts(form) and not purposes.is_incidental(form)]
    if len(forms) != 1 or page.widgets:
        return None
    [form] = forms
    names = {control.name for control in form.controls if control.kind == "hidden" or control.is_hidden}
    if any(not control.is_hidden for control in form.fields) or not names or len(form.buttons) > 1:
        return None
    is_sign_on = any(fields <= names for fields in _PROTOCOL_FIELDS)
    if follows_the_password and not is_sign_on:
        captions = (caption for button in form.buttons for caption in page.captions.of(button))
        is_sign_on = any(map(_CONTINUE.search, captions)) if form.buttons else bool(_SENDS_ITSELF.search(page.html))
    return prepare(page, form, Job(job_id="sign-in", pageurl=str(page.url))) if is_sign_on else None
