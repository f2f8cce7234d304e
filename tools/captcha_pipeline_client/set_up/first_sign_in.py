"""A sign-in for which no `signed_in` rule is known yet. The rule is taken from what the sign-in changes."""

from typing import Any

from pydantic import ValidationError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.config import Target
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import page_meets
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.sign_in import SignInAttempt
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, Fetcher, require_success
from captcha_pipeline_client.set_up.sign_in_signs import has_sign_in_form, signed_in_rule

_NOT_KNOWN_YET = {"selector": "not-known-yet"}
_REFUSED = (
    "The site did not sign you in. Check the account and the password in a browser before you try again, "
    "since a site may lock an account after a few wrong ones."
)


def sign_in_once(
    target: Target, keys: dict[str, Any], password: str, address: Url, http_timeout: float
) -> tuple[Page, dict[str, str] | None]:
    """The form's page, signed in, and a rule for it unless the target's own holds. Raises a Failure or UserError."""
    known = target.sign_in.model_dump(exclude_defaults=True) if target.sign_in else {}
    try:
        sign_in = SignIn.model_validate(known | keys | {"signed_in": _NOT_KNOWN_YET})
    except ValidationError as error:
        raise UserError("\n".join(f"sign_in.{problem}" for problem in problems_in(error))) from None
    if not password.strip():
        raise UserError("The password is empty, so no sign-in was tried.")
    deadline, robots = Deadline.after(6 * http_timeout), Robots(http_timeout)

    def load(fetcher: Fetcher, url: Url, *, must_succeed: bool = False) -> Page:
        reply = fetcher.follow("the page", url, deadline.within(http_timeout), {"Accept": ACCEPT_PAGES}, [])
        if must_succeed and not has_sign_in_form(Page.of(reply)):
            if reply.status in (401, 403):
                raise UserError(f"{_REFUSED} Or this account may not open the form: it was answered {reply.status}.")
            require_success("the form's page", reply)
        return Page.of(reply)

    addresses = list(dict.fromkeys([address, Url.parse(sign_in.pageurl)]))
    for url in filter(target.allows, addresses):
        robots.check_robots_txt(target, url, deadline)
    outside = [load(Fetcher(target), url) for url in addresses]
    attempt = SignInAttempt(target, sign_in, http_timeout)
    attempt.prepare(password.strip(), deadline)
    attempt.send(deadline)
    inside = load(attempt.fetcher, address, must_succeed=True)
    if (own := target.sign_in) and page_meets(own.signed_in, inside):
        return inside, None
    if not (rule := signed_in_rule(inside, outside, sign_in.user)):
        slip = " If you gave the sign-in page's address, give the form's instead." if len(addresses) == 1 else ""
        raise UserError(_REFUSED + slip)
    return inside, rule
