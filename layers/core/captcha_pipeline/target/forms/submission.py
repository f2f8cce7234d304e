"""A post that lacks only its token."""

from dataclasses import dataclass

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.target.forms.bodies import MULTIPART, PLAIN, URLENCODED, encode_body
from captcha_pipeline.target.forms.controls import Form
from captcha_pipeline.target.forms.entries import Entry, Fields, entry_list, pressed_button
from captcha_pipeline.target.forms.page import Page
from captcha_pipeline.target.html import charsets


@dataclass(frozen=True, repr=False)
class Submission:
    form: Form
    fields: Fields
    action: Url
    enctype: str
    charset: str

    def entries(self, answer: Fields) -> list[Entry]:
        """Raises Permanent if a field does not suit its control."""
        return entry_list(self.form, {**self.fields, **answer}, self.charset)

    def encode(self, answer: Fields) -> tuple[str, bytes]:
        """The Content-Type and the body."""
        return encode_body(self.entries(answer), self.enctype, self.charset)


def prepare(page: Page, form: Form | None, job: Job) -> Submission:
    """Raises Permanent if the form cannot be posted."""
    charset = charsets.for_sending([*_accepted_charsets(form), page.charset]) if form else None
    form = form or Form({})
    button = pressed_button(form, job.fields)
    overrides = button.attributes if button else {}
    method, action, enctype = (
        overrides.get(f"form{key}", form.attributes.get(key, "")) for key in ("method", "action", "enctype")
    )
    where = printable(page.url.without_query)
    if method.lower() != "post" and (method or not job.submit_url):
        shown = "dialog" if method.lower() == "dialog" else "GET"
        fix = "Name another with form." if method else "If a script posts it, give submit_url."
        raise Permanent(Reason.BAD_FORM, f"the form on {where} uses method {shown}; only POST is supported. {fix}")
    if _was_sent_to_log_in(page, form, job):
        raise Permanent(
            Reason.BAD_FORM,
            f"pageurl redirects to {where}, whose form asks for a password. Logins are not supported.",
        )
    try:
        url = Url.parse(job.submit_url) if job.submit_url else page.resolve(action) if action.strip() else page.url
    except ValueError as error:
        fix = "If a script posts the form, give submit_url."
        raise Permanent(Reason.BAD_FORM, f"the action of the form on {where} {error}. {fix}") from None
    enctype = enctype.lower() if enctype.lower() in (MULTIPART, PLAIN) else URLENCODED
    return Submission(form, job.fields, url, enctype, charset or "utf-8")


def _accepted_charsets(form: Form) -> list[str]:
    return form.attributes.get("accept-charset", "").replace(",", " ").split()


def _was_sent_to_log_in(page: Page, form: Form, job: Job) -> bool:
    """Such a page often has a CAPTCHA of its own, and the job's fields must not be posted to it."""
    passwords = [control.name for control in form.controls if control.kind == "password" and not control.disabled]
    moved = page.url.path.rstrip("/") != Url.parse(job.pageurl).path.rstrip("/")
    return moved and bool(passwords) and not job.form and not any(name in job.fields for name in passwords)
