"""Each condition and each kind of answer, against a site that answers so."""

import tomllib

import pytest

from captcha_pipeline.model.verdict import Verdict
from tests.forms.site import form, redirect, reply

ACCEPTED, REFUSED, INVALID, UNCONFIRMED = Verdict.ACCEPTED, Verdict.REFUSED, Verdict.INVALID, Verdict.UNCONFIRMED
RULES = {"success": {"text": "Thank you"}, "failure": {"text": "Try again"}, "invalid": {"selector": ".bad"}}
BAD = '<span class="bad">No such street.</span>'
FORM = form("<input name=note><input name=count>")


def as_json(body, status=200):
    return reply(body, status, "application/json")


def refresh(url, seconds=0):
    return f'<meta http-equiv="Refresh" content="{seconds}; URL={url}">'


def post(site, answer, rules=None, *, afterwards=None, **job):
    """`afterwards` are the routes once the post has come."""

    def answer_and_change(handler):
        site.routes |= afterwards or {}
        answer(handler)

    site.routes |= {"/send": answer_and_change, "/thanks": reply("Thank you"), "/complaint": reply(BAD)}
    result = site.submit(job.pop("page", FORM), rules={**RULES, **(rules or {})}, **job)
    assert len(site.posts) == 1
    return result


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (reply(BAD), INVALID),
        (reply(f"{BAD} Try again"), INVALID),
        (reply(BAD, 422), INVALID),
        (reply(f"{BAD} Thank you"), UNCONFIRMED),
        (reply(BAD, 500), UNCONFIRMED),
        (reply(BAD, 429), Verdict.THROTTLED),
        (reply(status=429, Retry_After=1), Verdict.THROTTLED),
        (reply(status=429), UNCONFIRMED),
        *((reply("Nothing here", status), UNCONFIRMED) for status in (400, 403, 404, 406, 409, 419, 422, 451)),
        *((reply(FORM, status), REFUSED) for status in (400, 422)),
        *((reply(FORM, status), UNCONFIRMED) for status in (200, 403, 409)),
        (reply("<form method=post><input name=search></form>", 400), UNCONFIRMED),
        *((reply("No", status), REFUSED) for status in (401, 405, 411, 414, 415, 431)),
        (reply("No", 413), INVALID),
        (reply("Thank you", 429), UNCONFIRMED),
        (reply("Try again", 404), REFUSED),
        (reply(BAD, 409), INVALID),
        (reply("Thank you", 403), UNCONFIRMED),
        (redirect("/complaint"), UNCONFIRMED),
        (reply(refresh("/thanks", 5)), ACCEPTED),
        (reply("<noscript>" + refresh("'thanks'") + "</noscript>"), ACCEPTED),
        (reply(Refresh="0;url=/thanks"), ACCEPTED),
        (reply(BAD + refresh("/thanks")), INVALID),
        (reply(refresh("/complaint")), UNCONFIRMED),
        (reply(refresh("/thanks"), 403), UNCONFIRMED),
        (reply(refresh("/thanks"), 503), UNCONFIRMED),
        (reply(refresh("javascript:go()")), UNCONFIRMED),
    ],
)
def test_the_verdict_follows_the_status_and_the_rules(site, answer, verdict):
    assert post(site, answer).verdict is verdict


@pytest.mark.parametrize(
    ("success", "answer", "holds"),
    [
        ([{"text": "Danke"}, {"text": "Merci"}], reply("Merci"), True),
        ([{"text": "Danke"}, {"text": "Merci", "status": 201}], reply("Merci"), False),
        ({"selector": "p.ok:not(:empty)"}, reply("<p class=ok>Done"), True),
        ({"selector": "p.ok:not(:empty)"}, reply("<p class=ok>"), False),
        ({"query": {"sent": "1"}}, redirect("/form?a=b&sent=1"), True),
        ({"query": {"sent": 1}}, redirect("/missing?sent=1"), True),
        ({"query": {"sent": "1"}}, redirect("/form?sent=10"), False),
        ({"query": {"sent": ""}}, redirect("/form?sent"), True),
        ({"query": {"sent": "all good"}}, reply(refresh("/form?sent=all+good")), True),
        ({"query": {"sent": ""}}, redirect("http://127.0.0.1:1/?sent=1"), False),
        ({"query": {"count": ""}}, redirect("/form?count=1"), False),
        ({"query": {"sent": ""}}, redirect("/form?sent=It+is+saved"), False),
        ({"cookie": {"flash": "all saved"}}, redirect("/form", Set_Cookie="flash=%22all%20saved%22"), True),
        ({"cookie": {"flash": "all saved"}}, reply(Set_Cookie="flash=all+saved; Path=/other"), True),
        ({"cookie": {"flash": "all saved"}}, reply(Set_Cookie="other=all%20saved"), False),
        ({"cookie": {"flash": "saved"}}, reply(Set_Cookie="flash=old:It%20is%20saved"), False),
        ({"cookie": {"flash": ""}}, reply(Set_Cookie="flash=x"), True),
        ({"cookie": {"flash": ""}}, reply(Set_Cookie="flash=deleted; Expires=Thu, 01-Jan-1970 00:00:01 GMT"), False),
        ({"json": {"data.0.status": "sent"}}, as_json('{"data": [{"status": "sent"}]}'), True),
        ({"json": {"data": {"ok": True}}}, reply('{"data": {"ok": true}}'), True),
        ({"json": {"ok": True}}, as_json('{"ok": 1}'), False),
        ({"json": {"code": 1}}, as_json('{"code": 1}'), True),
        ({"json": {"data.status": "sent"}}, as_json('{"data": "sent"}'), False),
        ({"json": {"status": "sent"}}, as_json('{"status": "sent"'), False),
        ({"json": {"got.note": "It is saved"}}, as_json('{"got": {"note": "It is saved"}}'), False),
    ],
)
def test_each_condition(site, success, answer, holds):
    result = post(site, answer, {"success": success}, fields={"note": "It is saved", "count": 1})
    assert result.verdict is (ACCEPTED if holds else UNCONFIRMED)


def test_a_parameter_or_cookie_that_came_with_the_blank_page_is_no_evidence(site):
    site.routes |= {
        "/old": reply(FORM, Set_Cookie="flash=saved"),
        "/send": redirect("/old?sent=1", Set_Cookie="flash=saved"),
    }
    rules = {"success": [{"query": {"sent": "1"}}, {"cookie": {"flash": "saved"}}]}
    assert site.submit(path="/old?sent=1", rules=rules).verdict is UNCONFIRMED


def test_an_error_page_that_shows_success_is_in_doubt_whatever_status_the_rule_names(site):
    assert post(site, reply("Thank you", 403), {"success": {"text": "Thank you", "status": 200}}).verdict is UNCONFIRMED


@pytest.mark.parametrize(
    ("answer", "shown", "verdict"),
    [
        (redirect("/form"), BAD, INVALID),
        (redirect("/form?tried=1#top", 303), "<p>Try again", REFUSED),
        (reply(refresh("/form")), BAD, INVALID),
        (redirect("/form"), BAD + "Thank you", UNCONFIRMED),
        (redirect("/form"), "", UNCONFIRMED),
    ],
)
def test_a_redirect_back_to_the_form_can_refuse(site, answer, shown, verdict):
    assert post(site, answer, afterwards={"/form": reply(shown + FORM)}).verdict is verdict


def test_another_page_of_the_same_script_is_not_the_forms_page(site):
    result = post(site, redirect("/form?page=list"), afterwards={"/form": reply(BAD)}, path="/form?page=contact")
    assert (result.verdict, result.matched) == (UNCONFIRMED, "invalid")


@pytest.mark.parametrize("page", [reply(refresh("/thanks", 900) + FORM), reply(FORM, Refresh="900; url=/thanks")])
def test_the_sessions_timer_is_not_followed(site, page):
    site.routes["/form"] = page
    assert post(site, page, page=None).verdict is UNCONFIRMED
    assert [request.path for request in site.requests] == ["/form", "/send"]


def test_a_note_that_only_the_styles_reveal_is_the_sites_message(site):
    def page(marking):
        name = f"<input name=a class='form-control {marking}'><div class=invalid-feedback>Give your full name.</div>"
        return form(f"{name}<input name=b><div class=invalid-feedback>Give your street.</div>")

    result = post(site, reply(page("is-invalid")), {"invalid": {"selector": ".is-invalid"}}, page=page(""))
    assert (result.verdict, result.site_message) == (INVALID, "Give your full name.")


def test_a_refresh_in_a_page_starts_from_its_base(site):
    answer = reply(f"<base href=/site/><base href=/other/>{refresh('done')}")
    assert post(site, answer, afterwards={"/site/done": reply("Thank you")}).verdict is ACCEPTED


def test_refreshes_end_and_stay_inside_the_origins(site):
    assert post(site, reply(refresh("/loop")), afterwards={"/loop": reply(refresh("/loop"))}).verdict is UNCONFIRMED
    assert len(site.requests) == 5
    site.requests.clear()
    assert "outside the target" in post(site, reply(refresh("http://127.0.0.1:1/"))).detail


@pytest.mark.parametrize(
    ("answer", "rules", "message"),
    [
        (reply(f"<p>Some news<ul class=errorlist><li>Too short<li>Too dull</ul>{FORM}"), {}, "Too short Too dull"),
        (reply(f"<p>Some news<p role=alert>Fix these.<p>{BAD}"), {}, "Fix these. No such street."),
        (reply("<p>Some news<p role=alert>Oops.<p>Too fast. Try again"), {}, "Oops. Too fast. Try again"),
        (reply("<p role=alert>Oops.<p><input name=a><span class=help-block>Too short"), {}, "Oops. Too short"),
        (reply("<nav>Home</nav><h1>Received</h1><p>We will write."), {}, "Received We will write."),
        (reply("<p role=alert>Oops<p id=why>No stock"), {"message": "#why"}, "No stock"),
        (reply("<p role=alert>Oops"), {"message": "#why"}, "Oops"),
        (reply("<h1>Bad gateway", 502), {}, "Bad gateway"),
        (as_json('{"code": 7, "errors": {"zip": ["Too short"]}}', 422), {}, "Too short"),
        (redirect("/form?error=Bad%20zip"), {"invalid": {"query": {"error": ""}}}, "Bad zip"),
        (reply("<p class=error>The answer TOKEN is \x1b[2Jbad"), {}, "The answer [hidden] is [2Jbad"),
        (reply("x" * 900), {}, "x" * 500),
        (reply("<nav>Home</nav><p class=error>Fill it all in</p>"), {}, None),
        (reply("Thank you"), {}, None),
    ],
    ids=range(14),
)
def test_the_sites_words_are_kept_and_stay_out_of_the_detail(site, answer, rules, message):
    result = post(site, answer, rules, page=f"<nav>Home</nav><p class=error>Fill it all in</p>{FORM}")
    assert result.site_message == message
    assert not message or message not in f"{result.detail}{result!r}"


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        (reply("<p>News<h1>We have your note</h1>"), '{ text = "We have your note" }'),
        (
            reply('<h1>Shop</h1><p role=status>Ada, your "order" is in as no. 17'),
            r'{ text = "your \"order\" is in as no." }',
        ),
        (redirect("/cases/17/done"), '{ redirect = "/cases/" }'),
        (redirect("/form?sent=1"), '{ query = { sent = "1" } }'),
        (as_json('{"id": 17, "data": {"status": "queued"}}'), '{ json = { "data.status" = "queued" } }'),
    ],
)
def test_the_rule_suggested_for_an_unmatched_reply_matches_it(site, answer, rule):
    job = {"fields": {"note": "Ada"}, "afterwards": {"/cases/17/done": reply("Case 17")}}
    assert post(site, answer, **job).suggested_rule == rule
    site.requests.clear()
    assert post(site, answer, tomllib.loads(f"success = {rule}"), **job).verdict is ACCEPTED


@pytest.mark.parametrize("answer", [reply(FORM), reply("<p>Ada"), reply("<p>TOKEN"), reply("Down", 503), reply(BAD)])
def test_no_rule_is_suggested_without_words_that_would_suit_one(site, answer):
    assert post(site, answer, fields={"note": "Ada"}).suggested_rule is None


def test_old_success_words_are_named_as_the_cause(site):
    page = f"<p hidden>Thank you</p>{FORM}"
    assert "only as the blank page" in post(site, reply(page), page=page).detail
