"""What shows that a page wants a sign-in, and what shows that a page is signed in."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Rule
from captcha_pipeline.sites.forms import purposes
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html.document import attributes_of
from captcha_pipeline.sites.judging import page_meets

_SIGN_IN = re.compile(r"\b(log|sign)[ _-]?(in|on)\b|anmelden|connexion|inloggen|iniciar sesi|accedi\b", re.IGNORECASE)
_SIGN_OUT = re.compile(
    r"(log|sign)[ _-]?(out|off)|abmelden|d[ée]connexion|d[ée]connecter|uitloggen|cerrar sesi[oó]n|logga ut|wyloguj",
    re.IGNORECASE,
)
_PLAIN_ID = re.compile(r"[A-Za-z][A-Za-z_-]*")  # one with digits may be made for one page load


def has_sign_in_form(page: Page) -> bool:
    return any(map(purposes.is_sign_in, page.forms))


def sign_in_link(page: Page) -> Url | None:
    for link in page.document.select("a[href]"):
        address = attributes_of(link)["href"]
        if _SIGN_IN.search(f"{link.text()} {address.partition('?')[0]}"):
            with suppress(ValueError):
                return page.resolve(address)
    return None


def signed_in_rule(inside: Page, outside: Sequence[Page], user: str) -> dict[str, str] | None:
    """A rule that the form's page meets after the sign-in, and that no page met before it."""
    for candidate in _candidates(inside, user):
        rule = Rule.model_validate(candidate)
        if page_meets(rule, inside) and not any(page_meets(rule, page) for page in outside):
            return candidate
    return None


def _candidates(page: Page, user: str) -> Iterator[dict[str, str]]:
    """The way out comes first, since every signed-in page has it. The form itself is the last resort."""
    for tag, attribute in (("a", "href"), ("form", "action")):
        for node in page.document.select(f"{tag}[{attribute}]"):
            if word := _SIGN_OUT.search(attributes_of(node)[attribute]):
                yield {"selector": f'{tag}[{attribute}*="{word[0]}"]'}
    for node in page.document.select("a, button"):
        name, caption = attributes_of(node).get("id", ""), " ".join(node.text().split())
        if _SIGN_OUT.search(name) and _PLAIN_ID.fullmatch(name):
            yield {"selector": f"#{name}"}
        if _SIGN_OUT.search(caption) and len(caption) <= 30:
            yield {"text": caption}
    forms = [form for form in page.forms if purposes.posts(form) and form.fields and not purposes.is_on_any_page(form)]
    if forms and not has_sign_in_form(page):  # a refusal may repeat the account's name too
        yield from ({"selector": selector} for form in forms for selector in purposes.selectors_for(form))
        yield {"text": user}
