"""Which form is posted, and with what. tests/browser covers what a form sends by itself."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from tests.forms.site import LENIENT, WIDGET, form, soon

TOKEN = ("g-recaptcha-response", "TOKEN")
SEARCH = "<form action=/search><input name=q></form>"


def bare(name, inside=""):
    return f"<form id={name} method=post action=/{name}><input name=from value={name}>{inside}</form>"


@pytest.mark.parametrize(
    ("page", "job", "chosen"),
    [
        (SEARCH + bare("a") + bare("b", WIDGET), {}, "b"),
        (bare("a", "<div class=cf-turnstile data-sitekey=T></div>") + bare("b", WIDGET), {}, "b"),
        (bare("a", WIDGET) + bare("b", WIDGET.replace("KEY", "OTHER")), {"sitekey": "OTHER"}, "b"),
        (bare("a") + bare("b", "<input type=hidden name=g-recaptcha-response>"), {"sitekey": "K"}, "b"),
        (bare("a") + WIDGET, {}, "a"),
        (bare("a", WIDGET) + bare("b", WIDGET), {"form": "#a"}, "a"),
        (f"<main class='x y'>{bare('a', WIDGET)}</main>{bare('b', WIDGET)}", {"form": ".y > form"}, "a"),
        (f"{bare('a', WIDGET)}<h2>Write</h2>{bare('b', WIDGET)}", {"form": "h2 + form"}, "b"),
        (f"<table><td>{bare('a', WIDGET)}</table>{bare('b', WIDGET)}", {"form": "table > tbody > tr form"}, "a"),
        ("<div>" * 4000 + bare("a", WIDGET) + bare("b", WIDGET), {"form": "div #b"}, "b"),
    ],
    ids=range(10),
)
def test_the_form_that_the_job_means_is_posted(site, page, job, chosen):
    site.submit(page, **job)
    assert [(post.path, post.fields) for post in site.posts] == [(f"/{chosen}", [("from", chosen), TOKEN])]


def test_submit_url_picks_among_forms(site):
    site.submit(bare("a") + bare("b") + WIDGET, submit_url=f"{site.origin}/b?x=1")
    assert (site.posts[0].path, site.posts[0].fields[0]) == ("/b?x=1", ("from", "b"))


@pytest.mark.parametrize("page", ["", "<div id=app></div>", SEARCH, SEARCH + bare("newsletter")])
def test_with_a_site_key_and_submit_url_the_page_needs_no_form(site, page):
    site.submit(page, googlekey="K", submit_url=f"{site.origin}/send", fields={"name": "Zoë"})
    assert site.posts[0].fields == [("name", "Zoë"), TOKEN]


def test_a_form_that_a_script_posts_goes_to_submit_url_with_its_own_fields(site):
    site.submit(form("<input name=csrf value=1>", ""), submit_url=f"{site.origin}/send")
    assert site.posts[0].fields == [("csrf", "1"), TOKEN]


@pytest.mark.parametrize(
    ("page", "job", "cause"),
    [
        (WIDGET, {}, "holds no form"),
        (bare("a") + "<form method=post action=/b></form>" + WIDGET, {}, r"2 forms that could be.*#a, form\[action"),
        (form(), {"form": "#nope"}, "matches no form"),
        (form(), {"form": "div"}, "matches no form"),
        (form() + form(), {"form": "form"}, "matches 2 forms"),
        (form(attributes=""), {}, "method GET"),
        (form(attributes="method=dialog"), {}, "method dialog"),
        (form("<button formmethod=get></button>"), {}, "method GET"),
        (form(attributes="method=post action='javascript:go()'"), {}, "give submit_url"),
    ],
)
def test_a_form_that_cannot_be_posted_is_refused_before_the_solve(site, page, job, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(page, **job).open(soon())
    assert caught.value.reason is Reason.BAD_FORM


@pytest.mark.parametrize(
    ("inside", "fields", "sent"),
    [
        ("<input name=a value=1><input name=b value=2>", {"a": 5, "new": "x"}, "a=5&b=2&new=x"),
        ("<input name=a value=1><input name=b>", {"a": ["x", 2]}, "a=x&a=2&b="),
        ("<input name=a><input name=b><input name=a><input name=b>", {"a": [1, 3], "b": [2, 4]}, "a=1&b=2&a=3&b=4"),
        (
            "<input name=a value=1><input name=b><input name=c><input name=d>",
            {"a": None, "b": False, "c": []},
            "b=false&d=",
        ),
        ("<input name=a value=1>", {"a": ""}, "a="),
        ("<input type=checkbox name=a value=yes>", {"a": True, "b": True}, "a=yes&b=on"),
        ("<input name=a disabled>", {"a": "x"}, "a=x"),
        ("<button name=preview></button><button name=publish value=1></button>", {"publish": True}, "publish=1"),
        ("<button name=do value=preview></button><button name=do value=save></button>", {"do": "save"}, "do=save"),
        ("<input type=file name=cv>", {"cv": ""}, "cv="),
        ("<input type=hidden name=a><textarea name=b></textarea>", {"a": True, "b": False}, "a=true&b=false"),
        ("<select name=a><option>unknown<option value=2>True<option value=3>False</select>", {"a": False}, "a=3"),
        ("<input type=radio name=a value=True><input type=radio name=a value=False>", {"a": True}, "a=True"),
        ("<select name=a><option>true<option>false</select><input name=b>", {"a": None, "new": None}, "b="),
    ],
)
def test_fields_replace_the_forms_values_by_name(site, inside, fields, sent):
    site.submit(form(inside), rules=LENIENT, fields=fields)
    assert site.posts[0].body.decode() == f"{sent}&g-recaptcha-response=TOKEN"


def test_the_named_button_decides_the_action(site):
    site.submit(form("<button name=do value=a></button><button name=do value=b formaction=/b>"), fields={"do": "b"})
    assert site.posts[0].path == "/b"


def test_the_token_is_sent_once_whatever_else_has_its_name(site):
    site.submit(form("<textarea name=proof></textarea><input name=z>"), token_field="proof", fields={"proof": "x"})
    assert site.posts[0].fields == [("proof", "TOKEN"), ("z", "")]


def test_a_number_or_a_date_from_a_sheet_is_plain_only_where_its_control_needs_that(site):
    shown, plain = (
        {"a": "1,795.50", "b": "1,795.50", "c": "04.03.2027"},
        {"a": "1795.50", "b": "1795.50", "c": "2027-03-04"},
    )
    site.submit(
        form("<input type=number step=any name=a><input name=b><input type=date name=c>"),
        fields=shown,
        plain_fields=plain,
    )
    assert site.posts[0].fields[:3] == [("a", "1795.50"), ("b", "1,795.50"), ("c", "2027-03-04")]
