"""A post that lacks only its token."""

from dataclasses import dataclass, field

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.bodies import JSON, MULTIPART, PLAIN, URLENCODED, encode_body, encode_json
from captcha_pipeline.sites.forms.buttons import choose_button
from captcha_pipeline.sites.forms.controls import Control, Form
from captcha_pipeline.sites.forms.entries import Entry, Fields, Uploads, entry_list
from captcha_pipeline.sites.forms.field_values import is_choice, lone_checkbox, takes_several
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html import charsets

_UNREADABLE = "\ufffd"  # what decoding leaves in place of bad bytes


@dataclass(frozen=True, repr=False)
class Submission:
    form: Form
    fields: Fields  # by name
    button: Control | None
    action: Url
    enctype: str
    charset: str
    uploads: Uploads = field(default_factory=dict)
    is_charset_known: bool = True

    def entries(self, answer: Fields) -> list[Entry]:
        """Raises Permanent if a field does not suit its control."""
        return entry_list(self.form, {**self.fields, **answer}, self.uploads, self.button, self.charset)

    def encode(self, answer: Fields) -> tuple[str, bytes]:
        """The Content-Type and the body."""
        if self.enctype != JSON:
            return encode_body(self.entries(answer), self.enctype, self.charset)
        groups = self.form.by_name().items()
        lists = {name for name, group in groups if is_choice(group) and takes_several(group)}
        return encode_json(self.entries(answer), lists, {name for name, group in groups if lone_checkbox(group)})


def prepare(
    page: Page,
    form: Form | None,
    job: Job,
    *,
    as_json: bool = False,
    strict: bool = False,
    is_later_step: bool = False,
    usual_charset: str | None = None,
) -> Submission:
    """The job's fields are taken for names and values. Raises Permanent if the form cannot be posted."""
    charset = _charset(page, form, usual_charset) if form and not as_json else "utf-8"
    form = form or Form({})
    button = choose_button(page, form, job.fields, strict=strict, is_later_step=is_later_step)
    overrides = button.attributes if button else {}
    method, action, enctype = (
        overrides.get(f"form{key}", form.attributes.get(key, "")) for key in ("method", "action", "enctype")
    )
    is_posted_by_script = not method and (job.submit_url or (as_json and action.strip()))
    if method.lower() != "post" and not is_posted_by_script:
        shown = "dialog" if method.lower() == "dialog" else "GET"
        fix = "Name another with form." if method else "If a script posts it, give submit_url."
        raise Permanent(Reason.BAD_FORM, f"the form on {page.where} uses method {shown}; only POST is supported. {fix}")
    try:
        url = Url.parse(job.submit_url) if job.submit_url else page.resolve(action) if action.strip() else page.url
    except ValueError as error:
        fix = "If a script posts the form, give submit_url."
        raise Permanent(Reason.BAD_FORM, f"the action of the form on {page.where} {error}. {fix}") from None
    enctype = JSON if as_json else enctype.lower() if enctype.lower() in (MULTIPART, PLAIN) else URLENCODED
    submission = Submission(form, job.fields, button, url, enctype, charset or "utf-8", is_charset_known=bool(charset))
    if _UNREADABLE in page.html and not charsets.is_valid(page.body, page.charset):
        _refuse_unreadable_values(page, submission, "" if job.submit_url else action)
    return submission


def _refuse_unreadable_values(page: Page, submission: Submission, action: str) -> None:
    damaged = [entry.name for entry in submission.entries({}) if _UNREADABLE in entry.name + entry.value]
    if damaged or _UNREADABLE in action:
        what = f"its control {printable(damaged[0], 60)}" if damaged else "its form's action"
        fix = "give that field's value in the job" if damaged else "give submit_url"
        raise Permanent(
            Reason.BAD_FORM,
            f"{page.where} says that it is in {page.charset}, but {what} has bytes that are not, so the site would "
            f"not get them back. Ask the site's owner to fix the page, or {fix}.",
        )


def _charset(page: Page, form: Form, usual: str | None) -> str | None:
    """None if nothing tells. A control named _charset_ tells the site, so any will do."""
    labels = form.attributes.get("accept-charset", "").replace(",", " ").split()
    if not charsets.gives_no_sign(page.body, page.content_type):
        return charsets.for_sending([*labels, page.charset]) or "utf-8"
    tells_the_site = any(control.name.lower() == "_charset_" for control in form.controls)
    return charsets.for_sending([*labels, usual or ("utf-8" if tells_the_site else "")])
