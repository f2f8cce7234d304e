"""What must be solved: the job's word, checked against the page and completed from it."""

import binascii
from base64 import b64decode
from urllib.parse import unquote_to_bytes

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.widgets import TURNSTILE, V2, V3, Widget

MAX_IMAGE_BYTES = 100_000  # the provider's limit
MAX_SITEKEY_LENGTH = 1000
_IMAGE_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"GIF87a", b"GIF89a")


def widgets_for(page: Page, form: Form | None) -> list[Widget]:
    """Those in the form, else those in no form."""
    return [widget for widget in page.widgets if widget.form is form] or [
        widget for widget in page.widgets if widget.form is None
    ]


def likeliest_widget(page: Page, form: Form | None, job: Job) -> Widget | None:
    return max(widgets_for(page, form), key=lambda widget: (job.type in widget.types, bool(widget.types)), default=None)


def token_challenge(page: Page, form: Form | None, job: Job) -> tuple[Challenge, Widget]:
    """Raises Permanent."""
    widget = _matching_widget(page, form, job) or Widget((job.type,), "")
    if widget.enterprise:
        raise Permanent(Reason.UNSUPPORTED_TYPE, f"{page.where} uses reCAPTCHA Enterprise, which is not supported.")
    sitekey = job.sitekey or widget.sitekey
    if not sitekey or len(sitekey) > MAX_SITEKEY_LENGTH or not sitekey.isprintable():
        fix = "If a script draws the widget, give sitekey. For a picture set type to image, and for no CAPTCHA to none."
        raise Permanent(Reason.BAD_SITEKEY, f"found no {job.type} site key for the form on {page.where}. {fix}")
    invisible = job.type is V2 and (job.invisible or widget.invisible)
    action = None
    if job.type in (V3, TURNSTILE):
        found = [job.action] if job.action else stated_actions(page, form, widget, job.type)
        action = found[0] if len(found) == 1 else None
    return Challenge(job.type, str(page.url), sitekey, invisible, action), widget


def stated_actions(page: Page, form: Form | None, widget: Widget, captcha_type: CaptchaType) -> list[str]:
    return [widget.action] if widget.action else page.actions_for(form) if captcha_type is V3 else []


def _matching_widget(page: Page, form: Form | None, job: Job) -> Widget | None:
    widgets = [
        widget
        for widget in widgets_for(page, form)
        if not widget.is_script or job.sitekey in (None, widget.sitekey) or widget.may_be(job.type)
    ]
    widgets += [widget for widget in page.widgets if widget.is_script and widget.sitekey == job.sitekey]
    matching = [widget for widget in widgets if job.type in widget.types]
    if not matching and (others := [widget for widget in widgets if widget.types]):
        raise _wrong_type(page, others[0], job.type)
    matching = matching or widgets
    if not job.sitekey and len({widget.sitekey for widget in matching}) > 1:
        raise Permanent(Reason.BAD_SITEKEY, f"{page.where} has several {job.type} site keys. Give sitekey.")
    return next((widget for widget in matching if widget.sitekey == job.sitekey), matching[0] if matching else None)


def _wrong_type(page: Page, widget: Widget, wanted: CaptchaType) -> Permanent:
    found = widget.types[0]
    fix = f"Set type to {found}."
    if found is CaptchaType.HCAPTCHA:
        fix = "CaptchaAI does not solve hCaptcha; with a service that does, set type to hcaptcha."
    return Permanent(Reason.WRONG_TYPE, f"the job's type is {wanted}, but the widget on {page.where} is {found}. {fix}")


def image_source(page: Page, form: Form | None, job: Job, selector: str) -> Url | bytes:
    """Where the picture is, or the picture itself if the page holds it. Raises Permanent."""
    images = page.select_images(selector)
    sources = {src.strip() for src, owner in images if owner is form} or {src.strip() for src, _ in images}
    if not sources and (widgets := [widget for widget in widgets_for(page, form) if widget.types and widget.form]):
        raise _wrong_type(page, widgets[0], job.type)
    subject = f"image_selector {printable(selector)} on {page.where}"
    if len(sources) != 1:
        raise Permanent(Reason.BAD_IMAGE, f"{subject} matches {len(sources)} img elements. It must match one.")
    [source] = sources
    if not source:
        raise Permanent(Reason.BAD_IMAGE, f"{subject} matches an img with no src. A script may set it; none is run.")
    try:
        if source[:5].lower() != "data:":
            return page.resolve(source)
        kind, _, data = source.partition(",")
        content = unquote_to_bytes(data)
        return checked_image(b64decode(content + b"==") if kind.lower().endswith("base64") else content)
    except binascii.Error:
        raise Permanent(Reason.BAD_IMAGE, f"the data: URL of {subject} is not valid base64.") from None
    except ValueError as error:
        raise Permanent(Reason.BAD_IMAGE, f"the src of {subject} {error}.") from None


def checked_image(content: bytes) -> bytes:
    if not content.startswith(_IMAGE_SIGNATURES):
        raise Permanent(Reason.BAD_IMAGE, "the image is not a JPEG, PNG or GIF file. Check image_selector.")
    if len(content) > MAX_IMAGE_BYTES:
        limit = f"the provider's limit of {MAX_IMAGE_BYTES // 1000} kB"
        raise Permanent(Reason.BAD_IMAGE, f"the image has {len(content):,} bytes, above {limit}. Check image_selector.")
    return content
