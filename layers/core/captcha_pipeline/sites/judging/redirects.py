"""Whether a post's redirects led on, or back to the form or a sign-in, as those of a refused post do."""

import re

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.sites.judging.answer import Answer, Baseline, has_same_path, leads_to

_SIGN_IN_ADDRESS = re.compile(r"(?<![a-z])(?:log.?[io]n|sign.?[io]n|sso|saml|o?auth)", re.IGNORECASE)


def way_back(answer: Answer, baseline: Baseline, target: Target) -> str:
    """The page that they led back to, in words; "" if they led on."""
    if not answer.redirects:
        return ""
    if any(_is_same_page(url, form) for url in answer.redirects for form in baseline.addresses):
        return "the form's own page"
    if target.sign_in and any(leads_to(url, Url.parse(target.sign_in.pageurl)) for url in answer.redirects):
        return "the sign-in page"
    if _ends_at_a_sign_in(answer, baseline):
        return "a sign-in page"
    if target.sign_in and not target.allows(answer.final_url):
        return "another site, which may be this one's sign-in"
    return ""


def ends_signed_out(answer: Answer, baseline: Baseline, target: Target) -> bool:
    """Only for a target with an account. Elsewhere a good post, such as a registration, may lead to a sign-in."""
    return bool(target.sign_in and answer.content) and _ends_at_a_sign_in(answer, baseline)


def path_of(url: Url) -> str:
    return url.public.removeprefix(url.origin)


def is_exactly(path: str, url: Url) -> bool:
    return path_of(url).rstrip("/") == path.rstrip("/")


def _is_same_page(url: Url, form: Url) -> bool:
    """The way back may lose the form's query. Where it has one of its own, that may choose another page."""
    return leads_to(url, form) or (has_same_path(url, form) and not (url.query and _is_a_dispatcher(form)))


def _is_a_dispatcher(url: Url) -> bool:
    return path_of(url) == "/" or path_of(url).endswith((".php", ".cgi"))


def _ends_at_a_sign_in(answer: Answer, baseline: Baseline) -> bool:
    """Some sites have a password box on every page, and some pages did not load. The address must then tell."""
    if answer.content and not answer.content.has_password_box:
        return False
    is_a_new_box = answer.content is not None and not any(blank.has_password_box for blank in baseline.contents)
    return is_a_new_box or _SIGN_IN_ADDRESS.search(answer.final_url.public) is not None
