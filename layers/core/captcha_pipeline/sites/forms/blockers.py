"""Recognises a site's other checks for bots, so that a job stops before its solve. None of them is ever passed."""

import re
from collections.abc import Mapping

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason

_ELEMENTS = {"altcha-widget": "ALTCHA", "cap-widget": "Cap"}
_CLASSES_AND_IDS = {
    "frc-captcha": "Friendly Captcha",
    "funcaptcha": "Arkose",
    "geetest_holder": "GeeTest",
    "geetest-captcha": "GeeTest",
    "mcaptcha__widget-container": "mCaptcha",
    "mtcaptcha": "MTCaptcha",
    "procaptcha": "Procaptcha",
    "smart-captcha": "SmartCaptcha",
}
# A few tests that find all of the above, and reCAPTCHA's own elements, take less time than one for each.
SELECTOR = ", ".join(
    [*_ELEMENTS, *(f"[{key}*={word} i]" for key in ("class", "id") for word in ("captcha", "geetest"))]
)
_FILLED_BY_A_SCRIPT = {"antibot_key": "Antibot", "fc-token": "Arkose", "geetest_challenge": "GeeTest"}
# Only what a challenge page holds. The vendors' scripts are on ordinary pages too, where they block nothing.
_CHALLENGE_PAGES = {
    "Cloudflare's challenge": r"window\._cf_chl_opt",
    "DataDome": r"captcha-delivery\.com/(?:[ci]\.js|captcha|interstitial)",
    "HUMAN's challenge": r"""id=["']?px-captcha""",
    "Imperva": r"Incapsula incident ID|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)",
    "AWS WAF's challenge": r"window\.gokuProps",
    "Anubis": r"""id=["']?anubis_challenge""",
    "Sucuri's challenge": r"sucuri_cloudproxy_js",
    "Vercel's checkpoint": r"<title>Vercel Security Checkpoint",
}
_CHALLENGE_HEADERS = {
    "cf-mitigated": "Cloudflare's challenge",
    "x-amzn-waf-action": "AWS WAF's challenge",
    "x-vercel-mitigated": "Vercel's checkpoint",
}


def in_form(tag_name: str, attributes: Mapping[str, str]) -> str | None:
    """The check that this element of a form belongs to."""
    if tag_name == "input":
        return _FILLED_BY_A_SCRIPT.get(attributes.get("name", ""))
    words = f"{attributes.get('class', '')} {attributes.get('id', '')}".lower().split()
    return _ELEMENTS.get(tag_name) or next(filter(None, map(_CLASSES_AND_IDS.get, words)), None)


def in_place_of_page(html: str) -> str | None:
    """The check whose challenge this page is."""
    return next((name for name, sign in _CHALLENGE_PAGES.items() if re.search(sign, html)), None)


def in_reply(headers: Mapping[str, str], body: bytes) -> str | None:
    """The same for a reply that is no page, such as a 403."""
    named = (name for header, name in _CHALLENGE_HEADERS.items() if headers.get(header) in ("challenge", "captcha"))
    return next(named, None) or in_place_of_page(body[:200_000].decode("latin-1"))


def blocked(subject: str, check: str) -> Permanent:
    return Permanent(
        Reason.UNSUPPORTED_TYPE,
        f"{subject} is guarded by {check}, a check for bots that the pipeline does not pass. "
        "Ask the site's owner to exempt the pipeline.",
    )
