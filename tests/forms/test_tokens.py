"""Which token is bought, with which action, and where it goes."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from tests.forms.site import LENIENT, soon

V3 = "<script src=/recaptcha/api.js?render=K></script>"
V2_SCRIPT = "<script src=/recaptcha/api.js></script>"
TURNSTILE_SCRIPT = "<script src=/turnstile/v0/api.js></script>"
USUAL = "g-recaptcha-response"


def ours(inside=""):
    return f"<form id=ours method=post action=/send>{inside}</form>"


def theirs(inside=""):
    return f"<form id=theirs method=post action=/other>{inside}</form>"


def hidden(name, more=""):
    return f"<input type=hidden name='{name}' {more}>"


def script(code):
    return f"<script>{code}</script>"


def execute(action):
    return f"grecaptcha.execute('K', {{action: '{action}'}});"


def token_fields(site):
    return [name for name, value in site.posts[0].fields if value == "TOKEN"]


@pytest.mark.parametrize(
    ("inside", "job", "expected"),
    [
        (hidden("_wpcf7_recaptcha_response"), {}, ["_wpcf7_recaptcha_response", USUAL]),
        (hidden("t", "id=reCaptchaToken") + hidden("captcha_sid"), {}, ["t", USUAL]),
        (hidden("t", "class=js-captcha") + hidden("recaptcha_key", "value=K"), {}, ["t", USUAL]),
        (hidden("recaptcha") + hidden(USUAL), {}, [USUAL]),
        (hidden("recaptcha_a") + hidden("recaptcha_b"), {}, [USUAL]),
        (hidden("recaptcha_a") + hidden("recaptcha_b"), {"fields": {"recaptcha_a": "1"}}, ["recaptcha_b", USUAL]),
        (hidden("recaptcha"), {"token_field": "mine"}, ["mine"]),
        ("<input name=recaptcha>" + hidden("other"), {}, [USUAL]),
        (hidden("recaptcha"), {"type": "recaptcha_v2", "sitekey": "V2"}, [USUAL]),
    ],
)
def test_a_v3_token_also_goes_in_the_forms_own_field(site, inside, job, expected):
    site.submit(V3 + ours(inside), rules=LENIENT, **{"type": "recaptcha_v3", **job})
    assert token_fields(site) == expected


def test_strict_refuses_to_choose_among_token_fields(site):
    page = V3 + ours(hidden("recaptcha_a") + hidden("recaptcha_b"))
    with pytest.raises(Permanent, match=r"recaptcha_a, recaptcha_b.*token_field") as caught:
        site.visit(page, type="recaptcha_v3", rules={"strict": True}).open(soon())
    assert caught.value.reason is Reason.BAD_FIELD


@pytest.mark.parametrize(
    ("page", "action"),
    [
        (theirs(script(execute("b"))) + ours(script(execute("a"))) + script(execute("home")), "a"),
        (theirs(script(execute("b"))) + ours() + script(execute("a")), "a"),
        (theirs(script(execute("b"))) + ours(), None),
        (ours() + script(execute("a") + execute("b")), None),
        (theirs() + ours() + script(f"$('#ours').submit(); {execute('a')} byId('theirs'); {execute('b')}"), "a"),
        (theirs() + ours(hidden("t", "id=tok")) + script(execute("b")) + script(f"byId('tok'); {execute('a')}"), "a"),
        (ours() + script('grecaptcha\n .execute($("b").data("k"), { fast: true, "action" : `a/b` })'), "a/b"),
        (ours() + script("const ACTION = 'a'; grecaptcha.execute(KEY, { action: ACTION })"), "a"),
        (ours() + script("let action = 'a'; grecaptcha.execute(KEY, {action})"), "a"),
        (ours() + script("grecaptcha.execute(KEY, {}).then(() => post({action: 'save'}))"), None),
        (theirs(hidden("t", "data-recaptcha-action=b")) + ours(hidden("t", "data-recaptcha-v3-action=a")), "a"),
        (ours() + script(f"// {execute('b')}\n/* {execute('c')} */ get('https://a.test/*'); {execute('a')}"), "a"),
        (ours(hidden("_wpcf7")) + script('var wpcf7_recaptcha = {"actions":{"homepage":"h","contactform":"a"}};'), "a"),
    ],
)
def test_the_action_is_that_of_the_forms_own_script(site, page, action):
    assert site.visit(V3 + page, type="recaptcha_v3", form="#ours").open(soon()).action == action


def widget(sitekey, more="class=g-recaptcha"):
    return f"<div data-sitekey={sitekey} {more}></div>"


@pytest.mark.parametrize(
    ("page", "expected", "token_field"),
    [
        (TURNSTILE_SCRIPT + ours(widget("T")), ("turnstile", "T", None), "cf-turnstile-response"),
        (TURNSTILE_SCRIPT + V2_SCRIPT + ours(widget("0x4A")), ("turnstile", "0x4A", None), "cf-turnstile-response"),
        (TURNSTILE_SCRIPT + V2_SCRIPT + ours(widget("R")), ("recaptcha_v2", "R", None), USUAL),
        (TURNSTILE_SCRIPT + ours(widget("6Lc")), ("recaptcha_v2", "6Lc", None), USUAL),
        (ours(widget("H")) + "<script src=//js.hcaptcha.com/1/api.js>", ("hcaptcha", "H", None), "h-captcha-response"),
        (ours(widget("T", "class=cf-turnstile data-action=a")), ("turnstile", "T", "a"), "cf-turnstile-response"),
        (
            ours("<div id=w></div>") + script("turnstile.render('#w', {sitekey: 'T', action: 'a', callback() {}})"),
            ("turnstile", "T", "a"),
            "cf-turnstile-response",
        ),
        (ours(script("grecaptcha.render('w', {'sitekey': 'R'})")), ("recaptcha_v2", "R", None), USUAL),
    ],
)
def test_the_vendor_is_the_one_whose_script_draws_the_widget(site, page, expected, token_field):
    visit = site.visit(page, type=expected[0])
    challenge = visit.open(soon())
    visit.post("TOKEN", soon())
    assert ((challenge.type, challenge.sitekey, challenge.action), token_fields(site)) == (expected, [token_field])


def test_no_recaptcha_token_is_bought_for_turnstile_under_its_class(site):
    with pytest.raises(Permanent, match="Set type to turnstile"):
        site.visit(TURNSTILE_SCRIPT + ours(widget("T"))).open(soon())
