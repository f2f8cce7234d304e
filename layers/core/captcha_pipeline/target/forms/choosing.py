"""Which of a page's forms a job means."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.captcha_types import TRAITS
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.target.forms.controls import Form
from captcha_pipeline.target.forms.page import Page


def choose_form(page: Page, job: Job) -> Form | None:
    """None if the job needs no form and none is meant. Raises Permanent."""
    where = printable(page.url.without_query)
    holders = [] if job.form else _holders(page, job)
    candidates = page.select_forms(job.form) if job.form else holders or page.forms
    if len(candidates) > 1 and job.submit_url:
        matching = _posting_to(Url.parse(job.submit_url), page, candidates)
    else:
        matching = candidates
    if job.submit_url and (job.sitekey or job.image_selector) and not (job.form or holders):
        matching = [form for form in matching if not _is_search_box(form, page, Url.parse(job.submit_url))]
        if not matching:
            return None
    if len(matching) == 1:
        return matching[0]
    if job.form:
        count = f"{len(candidates)} forms" if candidates else "no form"
        problem = f"the selector {printable(job.form)} matches {count} on {where}. It must match one form element"
    elif candidates:
        problem = f"{where} has {len(candidates)} forms that could be meant. Name one with form, a CSS selector"
    else:
        problem = f"{where} holds no form. Fix pageurl or, if a script draws the form, give submit_url and sitekey"
    listed = ", ".join(map(_label, (candidates or page.forms)[:5]))
    raise Permanent(Reason.BAD_FORM, f"{problem} (found: {listed})." if listed else f"{problem}.")


def _holders(page: Page, job: Job) -> list[Form]:
    """The forms that hold the widget, by the best evidence that there is."""
    of_type = [widget for widget in page.widgets if widget.may_be(job.type)]
    token_field = job.token_field or TRAITS[job.type].token_field
    evidence: list[list[Form | None]] = [
        [form for _, form in page.select_images(job.image_selector)] if job.image_selector else [],
        [widget.form for widget in of_type if widget.sitekey == job.sitekey],
        [widget.form for widget in of_type],
        [form for form in page.forms if any(control.name == token_field for control in form.controls)],
        [widget.form for widget in page.widgets],
    ]
    return next(filter(None, ([form for form in dict.fromkeys(forms) if form] for forms in evidence)), [])


def _posting_to(url: Url, page: Page, forms: list[Form]) -> list[Form]:
    actions = {form: action for form in forms if (action := _action(form, page))}
    exact = [form for form, action in actions.items() if action == url]
    return exact or [form for form, action in actions.items() if action.without_query == url.without_query]


def _action(form: Form, page: Page) -> Url | None:
    try:
        return page.resolve(action) if (action := form.attributes.get("action")) else page.url
    except ValueError:
        return None


def _is_search_box(form: Form, page: Page, submit_url: Url) -> bool:
    """It says that it posts nothing, and leads elsewhere."""
    method = form.attributes.get("method", "get" if form.attributes.get("action") else "").lower()
    return method not in ("post", "") and not _posting_to(submit_url, page, [form])


def _label(form: Form) -> str:
    if form.attributes.get("id"):
        return printable(f"#{form.attributes['id']}", 60)
    key = next((key for key in ("name", "action") if form.attributes.get(key)), None)
    return printable(f'form[{key}^="{form.attributes[key].partition("?")[0]}"]', 80) if key else "form"
