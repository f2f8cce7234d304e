"""What `init` and `check` make of a blank page."""

import json

import pytest

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.post_plan import plan_post
from captcha_pipeline.sites.survey import survey
from tests.forms.bench import TARGET, URL
from tests.forms.site import WIDGET
from tests.forms.test_tokens import TURNSTILE_SCRIPT, V2_SCRIPT, V3, execute, hidden, ours, script
from tests.forms.test_widgets import CONTROLS, HCAPTCHA, TURNSTILE


def page_of(html):
    return Page(Url.parse(f"{URL}?private"), html.encode(), "")


def surveyed(html, **keys):
    target = Target.model_validate({**dict(TARGET), **keys})
    return survey(page_of(html), parse_job({"job_id": 1, "pageurl": URL, "type": keys.get("type")}), target)


def control(name, kind, *, required=True, options=(), has_default=False):
    rest = {"required": required, "disabled": False, "options": list(options), "has_default": has_default}
    return {"name": name, "kind": kind, **rest}


def test_a_description_shows_the_form_and_nothing_private():
    html = f"<form method=post action='/send?private'><label>Your address:</label>{CONTROLS}{TURNSTILE}</form>"
    text = json.dumps(surveyed(html).description)
    found = json.loads(text)
    assert "private" not in text
    assert (found["page"], found["form"]["action"]) == (URL, "https://app.example.test/send")
    assert found["controls"] == [
        control("csrf", "hidden", required=False, has_default=True),
        control("email", "email"),
        control("topic", "select", options=["", "Sales"]),
        control("agree", "checkbox", options=["1"], has_default=True),
    ]
    assert [(field["key"], field["required"], field["choices"]) for field in found["fields"]] == [
        ("Your address", True, []),
        ("topic", True, [{"value": "Sales", "label": "Sales"}]),
        ("agree", True, []),
    ]
    assert found["widget"] == {
        "type": "turnstile",
        "sitekey": "T",
        "invisible": False,
        "action": None,
        "enterprise": False,
    }


@pytest.mark.parametrize(
    ("html", "proposal"),
    [
        (ours(WIDGET), {"type": "recaptcha_v2"}),
        (ours(HCAPTCHA), {"type": "hcaptcha"}),
        (TURNSTILE_SCRIPT + ours("<div data-sitekey=T></div>"), {"type": "turnstile"}),
        (ours("<input name=a>"), {"type": "none"}),
        (
            V3 + "<form><input name=s></form><form method=post><input name=a></form>" + ours(hidden("x[recaptcha]")),
            {"type": "recaptcha_v3", "form": "#ours", "token_field": "x[recaptcha]"},
        ),
        (
            f"{V3}<form method=post><input name=a></form><footer><form method=post><input name=b></form></footer>",
            {"type": "recaptcha_v3", "form": 'form:has([name="a"])'},
        ),
        (
            f"<form></form><form method=post id=form-65f3a9c01b class=enquiry>{WIDGET}</form>",
            {"type": "recaptcha_v2", "form": "form.enquiry"},
        ),
        (
            ours(f"<img src=/logo><img src=/Captcha/1>{hidden('captcha_0', 'value=1')}<input name=captcha_1>"),
            {"type": "image", "image_selector": 'img[src*="captcha" i]', "token_field": "captcha_1"},
        ),
    ],
)
def test_a_job_that_takes_the_proposal_can_be_posted(html, proposal):
    assert surveyed(html).description["proposal"] == proposal
    plan = plan_post(page_of(html), parse_job({"job_id": 1, "pageurl": URL, **proposal}), TARGET)
    assert (plan.challenge is None) == (proposal["type"] == "none")


@pytest.mark.parametrize("html", [V2_SCRIPT + ours(), ours("<div id=captcha></div>"), ours("<img src=/captcha>")])
def test_a_captcha_that_cannot_be_read_is_not_taken_for_none(html):
    found = surveyed(html).description
    assert (found["widget"], found["proposal"]["type"]) == (None, "recaptcha_v2")


@pytest.mark.parametrize(
    ("html", "keys", "warning"),
    [
        (V3 + ours(), {}, "no reCAPTCHA v3 action for this form"),
        (V3 + ours(script(execute("a") + execute("b"))), {}, "actions (a, b) for this form"),
        (V3 + ours(script(execute("a")) + hidden("captcha_a") + hidden("captcha_b")), {}, "captcha_a, captcha_b"),
        (ours(WIDGET) + "<p hidden>Thank you</p>", {}, "success already matches the blank page"),
        (ours(WIDGET) + "<p class=e></p>", {"invalid": [{"status": 422}, {"selector": ".e"}]}, "invalid already"),
        (ours(f"<input name=u><input type=password name=p>{WIDGET}"), {}, "looks like a sign-in"),
        (ours(), {}, "no sign of a CAPTCHA"),
    ],
)
def test_what_would_waste_solves_is_warned_of(html, keys, warning):
    [found] = surveyed(html, **keys).description["warnings"]
    assert warning in found


def test_a_first_step_without_a_widget_says_nothing_of_the_type():
    found = surveyed(ours(), next_step={"text": "Step 2"}).description
    assert found["proposal"] == {}
    assert "first of several steps" in found["warnings"][0]


def test_a_page_in_good_order_gets_no_warning():
    assert surveyed(V3 + ours(script(execute("a")))).description["warnings"] == []
    assert surveyed(ours(), type="none").description["warnings"] == []
