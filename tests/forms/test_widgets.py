"""Reading the widget. Scripts are only named here, never fetched."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import Reason
from tests.forms.site import WIDGET, form, soon

TURNSTILE = "<div class='wide cf-turnstile' data-sitekey=T></div>"
HCAPTCHA = "<div class=h-captcha data-sitekey=H></div>"
V3 = "<script src='/recaptcha/api.js?hl=en&amp;render=V3'></script>"
EXECUTE = "<script>grecaptcha.execute('V3', {action: 'contact'})</script>"
BUTTON = "<button class=g-recaptcha data-sitekey=B data-action=send></button>"
USUAL = "g-recaptcha-response"


def page(inside):
    return f"<form method=post action=/send>{inside}</form>"


@pytest.mark.parametrize(
    ("inside", "job", "expected", "token_field"),
    [
        (WIDGET, {}, ("KEY", False, None), USUAL),
        (WIDGET, {"sitekey": "MINE"}, ("MINE", False, None), USUAL),
        (WIDGET.replace("class", "data-size=invisible class"), {}, ("KEY", True, None), USUAL),
        (WIDGET + V3, {}, ("KEY", False, None), USUAL),
        (V3, {"sitekey": "DRAWN_BY_SCRIPT"}, ("DRAWN_BY_SCRIPT", False, None), USUAL),
        ("<div id=captcha data-sitekey=K></div>", {}, ("K", False, None), USUAL),
        (BUTTON, {}, ("B", True, None), USUAL),
        (BUTTON, {"type": "recaptcha_v3"}, ("B", False, "send"), USUAL),
        (V3 + EXECUTE, {"type": "recaptcha_v3"}, ("V3", False, "contact"), USUAL),
        (V3 + EXECUTE, {"type": "recaptcha_v3", "action": "mine"}, ("V3", False, "mine"), USUAL),
        (WIDGET + V3, {"type": "recaptcha_v3", "sitekey": "V3"}, ("V3", False, None), USUAL),
        (
            V3 + "<input type=hidden name=captcha class=g-recaptcha data-sitekey=V3>",
            {"type": "recaptcha_v3"},
            ("V3", False, None),
            "captcha",
        ),
        (TURNSTILE, {"type": "turnstile"}, ("T", False, None), "cf-turnstile-response"),
        (
            TURNSTILE.replace("class", "data-response-field-name=t class"),
            {"type": "turnstile"},
            ("T", False, None),
            "t",
        ),
        (
            WIDGET + "<script src='/turnstile/v0/api.js?compat=recaptcha'></script>",
            {"type": "turnstile"},
            ("KEY", False, None),
            USUAL,
        ),
        (HCAPTCHA, {"type": "hcaptcha"}, ("H", False, None), "h-captcha-response"),
    ],
)
def test_the_page_completes_what_the_job_leaves_out(site, inside, job, expected, token_field):
    visit = site.visit(page(inside), **job)
    challenge = visit.open(soon())
    visit.post("TOKEN", soon())
    assert (challenge.sitekey, challenge.invisible, challenge.action) == expected
    assert (challenge.type, challenge.pageurl) == (job.get("type", "recaptcha_v2"), f"{site.origin}/form")
    assert site.posts[0].fields == [(token_field, "TOKEN")]


@pytest.mark.parametrize(
    ("inside", "job", "reason", "cause"),
    [
        (TURNSTILE, {}, Reason.WRONG_TYPE, "Set type to turnstile"),
        (TURNSTILE, {"sitekey": "MINE"}, Reason.WRONG_TYPE, "Set type to turnstile"),
        (V3, {}, Reason.WRONG_TYPE, "Set type to recaptcha_v3"),
        (V3, {"sitekey": "V3"}, Reason.WRONG_TYPE, "Set type to recaptcha_v3"),
        (WIDGET + V3, {"type": "recaptcha_v3"}, Reason.WRONG_TYPE, "Set type to recaptcha_v2"),
        (WIDGET, {"type": "image", "image_selector": "img", "token_field": "a"}, Reason.WRONG_TYPE, "recaptcha_v2"),
        (HCAPTCHA, {}, Reason.WRONG_TYPE, "CaptchaAI does not solve hCaptcha"),
        (WIDGET + "<script src=/recaptcha/enterprise.js></script>", {}, Reason.UNSUPPORTED_TYPE, "Enterprise"),
        (f"<!-- {WIDGET} -->", {}, Reason.BAD_SITEKEY, "found no recaptcha_v2 site key"),
        (WIDGET.replace("KEY", ""), {}, Reason.BAD_SITEKEY, "found no"),
        (WIDGET + WIDGET.replace("KEY", "OTHER"), {}, Reason.BAD_SITEKEY, "several"),
    ],
)
def test_the_wrong_token_is_not_bought(site, inside, job, reason, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(page(inside), **job).open(soon())
    assert caught.value.reason is reason


CONTROLS = (
    "<input type=hidden name=csrf value=private><input type=email name=email required>"
    "<select name=topic required><option value=''>Pick<option>Sales</select>"
    "<input type=hidden name=agree value=0><input type=checkbox name=agree value=1 required>"
)


def test_many_jobs_are_reviewed_with_one_page_load(site):
    visit = site.visit(form(CONTROLS))

    def review(**job):
        found = visit.review(parse_job({"job_id": "2", "pageurl": f"{site.origin}/form", **job}), soon())
        return {key: found[key] for key in ("unknown_fields", "missing_required")}

    whole = {"email": "a@example.test", "topic": "Sales", "agree": True}
    assert review(fields=whole) == {"unknown_fields": [], "missing_required": []}
    assert review(fields={**whole, "email": "", "x": 1}) == {"unknown_fields": ["x"], "missing_required": ["email"]}
    with pytest.raises(Permanent, match="Set type to recaptcha_v2"):
        review(type="turnstile")
    assert len(site.requests) == 1
