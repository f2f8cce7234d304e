"""Which of a page's forms a job means."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.forms import blockers, purposes
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.missing_form import has_moved, no_form, several_forms
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.token_fields import own_fields

MAX_COMPARED = 100  # forms whose labels are compared with a job's fields


def choose_form(page: Page, job: Job, *, signs_in: bool = False, has_steps: bool = False) -> Form | None:
    """None if the job needs no form and none is meant. Raises Permanent."""
    if job.form:
        candidates = page.select_forms(job.form)
    elif holders := _holders_of_widget(page, job):
        candidates = _among_holders(page, job, holders, has_steps)
    elif job.submit_url and (job.sitekey or job.image_selector or job.type is CaptchaType.NONE):
        return _form_of_script(page, job, Url.parse(job.submit_url), signs_in)
    else:
        candidates = _without_widget(page, job, has_steps)
    if len(candidates) > 1 and job.submit_url:
        candidates = _posting_to(Url.parse(job.submit_url), page, candidates) or candidates
    if not candidates:
        raise no_form(page, job, signs_in)
    if len(candidates) > 1:
        raise several_forms(page, job, candidates)
    if not job.form and _stands_in_for_the_form(page, job, candidates[0]):
        raise no_form(page, job, signs_in)
    return candidates[0]


def _holders_of_widget(page: Page, job: Job) -> list[Form]:
    """By the best evidence that there is."""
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


def held(page: Page, form: Form, keys: list[str]) -> int:
    """How many of the keys mean a control of the form."""
    names = page.names_in(form)
    return sum(bool(names.meanings(key)) for key in keys)


def _among_holders(page: Page, job: Job, holders: list[Form], has_steps: bool) -> list[Form]:
    if job.submit_url and (aimed := _posting_to(Url.parse(job.submit_url), page, holders)):
        return _with_most_fields(page, job, aimed)
    holders = _with_most_fields(page, job, [form for form in holders if not purposes.is_search_box(form)] or holders)
    keys = _keys(job)
    if (count := held(page, holders[0], keys)) == len(keys):
        return holders
    # The widget may be that of a newsletter or a sign-in box, beside the job's form or in place of it.
    others = [form for form in _without_widget(page, job, has_steps) if not purposes.is_incidental(form)]
    better = [form for form in others if held(page, form, keys) > count]
    if not better:
        is_stranger = all(map(purposes.is_incidental, holders)) and count < len(keys) / 2
        return [] if is_stranger and not (job.submit_url or has_steps) else holders
    is_other_type = {widget.form for widget in page.widgets if widget.may_be(job.type)}.isdisjoint(holders)
    return better if is_other_type or all(map(purposes.is_on_any_page, holders)) else holders + better


def _without_widget(page: Page, job: Job, has_steps: bool) -> list[Form]:
    forms = [form for form in page.forms if not _is_search_box(page, job, form)]
    if job.submit_url and (aimed := _posting_to(Url.parse(job.submit_url), page, forms)):
        forms = aimed
    elif len(forms) <= MAX_COMPARED:
        forms = [form for form in forms if _may_be_meant(page, job, form, has_steps)]
    return _with_most_fields(page, job, forms)


def _may_be_meant(page: Page, job: Job, form: Form, has_steps: bool) -> bool:
    keys = _keys(job)
    if not keys:
        return not purposes.is_sign_in(form) and not (form.in_margin and purposes.is_incidental(form))
    # A first step may ask for nothing, and a script may draw its fields into a form that has only hidden ones.
    is_shell = job.submit_url and not (form.fields or form.attributes.get("action"))
    if (has_steps or is_shell) and not purposes.is_on_any_page(form):
        return True
    count = held(page, form, keys)
    shares_one_by_chance = purposes.is_on_any_page(form) or (len(form.fields) == 1 and len(keys) > 2)
    return count == len(keys) or (count > 0 and not shares_one_by_chance)


def _with_most_fields(page: Page, job: Job, forms: list[Form]) -> list[Form]:
    if not 1 < len(forms) <= MAX_COMPARED:
        return forms
    keys = _keys(job)
    ranks = {
        form: (
            held(page, form, keys),
            purposes.posts(form) or bool(job.submit_url),
            not purposes.is_on_any_page(form),
            job.type is CaptchaType.RECAPTCHA_V3 and bool(own_fields(form)),
        )
        for form in forms
    }
    best = max(ranks.values())
    return [form for form in forms if ranks[form] == best]


def _form_of_script(page: Page, job: Job, submit_url: Url, signs_in: bool) -> Form | None:
    """The job says where to post and what to solve, so the page need hold no form."""
    candidates = _without_widget(page, job, has_steps=False)
    if len(page.forms) > 1:
        candidates = _posting_to(submit_url, page, candidates) or [
            form for form in candidates if not form.attributes.get("action")
        ]
    if len(candidates) == 1:
        return candidates[0]
    asks_to_sign_in = any(purposes.is_sign_in(form) and not form.in_margin for form in page.forms)
    if blockers.in_place_of_page(page.html) or (asks_to_sign_in and has_moved(page, job)):
        raise no_form(page, job, signs_in)
    if candidates:
        raise several_forms(page, job, candidates)
    return None


def _stands_in_for_the_form(page: Page, job: Job, form: Form) -> bool:
    """A sign-in page often has a CAPTCHA of its own, and the job's fields must not be posted to it."""
    passwords = {control.name for control in purposes.passwords(form)}
    if not passwords:
        return False
    names, keys = page.names_in(form), _keys(job)
    if any(meant.name in passwords for key in keys for meant in names.meanings(key)):
        return False
    return has_moved(page, job) or (purposes.is_sign_in(form) and held(page, form, keys) < len(keys))


def _is_search_box(page: Page, job: Job, form: Form) -> bool:
    """A form that states no method may be one that a script posts to submit_url."""
    if job.submit_url and not form.attributes.get("method"):
        leads_elsewhere = form.attributes.get("action") and not _posting_to(Url.parse(job.submit_url), page, [form])
        return bool(leads_elsewhere) and purposes.is_search_box(form)
    return purposes.is_search_box(form)


def _keys(job: Job) -> list[str]:
    return [*job.fields, *job.files]


def _posting_to(url: Url, page: Page, forms: list[Form]) -> list[Form]:
    actions = {form: action for form in forms if (action := purposes.action_of(form, page))}
    exact = [form for form, action in actions.items() if action == url]
    return exact or [form for form, action in actions.items() if action.without_query == url.without_query]
