"""What a job is told when its page has no one form for it."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms import blockers, purposes
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.page import Page


def several_forms(page: Page, job: Job, forms: list[Form]) -> Permanent:
    problem = f"{page.where} has {len(forms)} forms that could be meant. Name one with form, a CSS selector"
    if job.form:
        problem = f"the selector {printable(job.form)} matches {len(forms)} forms on {page.where}. It must match one"
    return Permanent(Reason.BAD_FORM, f"{problem} (found: {purposes.listed(forms)}).")


def no_form(page: Page, job: Job, signs_in: bool) -> Permanent:
    if check := blockers.in_place_of_page(page.html):
        return blockers.blocked(page.where, check)
    subject = page.where + (f', headed "{printable(page.heading, 100)}",' if page.heading else "")
    if has_moved(page, job):
        subject = f"pageurl redirects to {subject.removesuffix(',')}, which"
    others = [form for form in page.forms if not purposes.is_search_box(form)]
    sign_in = "the page needs a sign-in: add sign_in to the target"
    if signs_in:
        sign_in = "the target's account may not use this page"
    asks_to_sign_in = any(purposes.passwords(form) and not form.in_margin for form in others)
    if asks_to_sign_in and (has_moved(page, job) or all(map(purposes.is_on_any_page, others))):
        return Permanent(Reason.BAD_FORM, f"{subject} asks for a password in place of the form. Probably {sign_in}.")
    causes = f"Perhaps {sign_in}. Or a script draws the form: give submit_url and sitekey. Or pageurl is wrong."
    found = f" (found: {purposes.listed(others)})" if others else ""
    if job.form:
        problem = f"the selector {printable(job.form)} matches no form: {subject} holds"
        problem += f" others{found}. Fix form." if others else " none to post."
    elif others:
        problem = f"{subject} holds no form with the job's fields{found}. If one is meant, name it with form."
        if slip := _misspelt_key(page, job, others):
            return Permanent(Reason.BAD_FIELD, f"{slip} {problem}")
    else:
        problem = f"{subject} holds no form to post."
    return Permanent(Reason.BAD_FORM, f"{problem} {causes}")


def _misspelt_key(page: Page, job: Job, forms: list[Form]) -> str | None:
    """If the page has a form of its own, the fault is probably this job's, and must not hold the target."""
    own = [form for form in forms if purposes.posts(form) and form.fields and not purposes.is_on_any_page(form)]
    if not own or has_moved(page, job) or not job.fields:
        return None
    key = next(iter(job.fields))
    near = page.names_in(own[0]).nearest(key)
    hint = f' Did you mean "{printable(near, 80)}"?' if near else ""
    return f"fields.{printable(key, 80)} is no name or label of a form.{hint}"


def has_moved(page: Page, job: Job) -> bool:
    return page.url.path.rstrip("/") != Url.parse(job.pageurl).path.rstrip("/")
