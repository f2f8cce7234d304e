"""What became of a post, for each way in which a site can answer."""

import pytest

from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.sites import post
from tests.forms.site import Site, hang, redirect, reply, reset, running, soon

ACCEPTED, REFUSED, UNCONFIRMED = Verdict.ACCEPTED, Verdict.REFUSED, Verdict.UNCONFIRMED
BY_TEXT = {"success": {"text": "Thank you"}, "failure": {"text": "errorlist"}}
BY_REDIRECT = {**BY_TEXT, "success": {"redirect": "/thanks"}}
BY_STATUS = {**BY_TEXT, "success": {"status": [200, 302]}}
BY_ALL = {"success": {"text": "Thank you", "redirect": "/thanks", "status": 303}}
ERRORS = "<ul class=errorlist>"
PAGES = {
    "/thanks": reply("Thank you"),
    "/thanks/broken": reply("Thank you for your patience", 500),
    "/thanks/busy": reply(status=429),
    "/thanks/silent": reply("Done"),
    "/step": redirect("/thanks", 307),
    "/again": reply(ERRORS),
    "/login": reply("<form><input type=password name=p></form>"),
    "/loop": redirect("/loop"),
}


@pytest.mark.parametrize(
    ("rules", "answer", "verdict", "matched"),
    [
        (BY_TEXT, reply("Thank you"), ACCEPTED, "success"),
        (BY_TEXT, reply(ERRORS), REFUSED, "failure"),
        (BY_TEXT, reply(f"Thank you{ERRORS}"), UNCONFIRMED, "both"),
        (BY_TEXT, reply("Hello"), UNCONFIRMED, "neither"),
        (BY_TEXT, reply("Thank you", 422), UNCONFIRMED, "success"),
        (BY_TEXT, reply("Thank you", 500), UNCONFIRMED, "success"),
        (BY_TEXT, reply(ERRORS, 500), UNCONFIRMED, "failure"),
        (BY_TEXT, reply(status=302), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("/thanks", 301), ACCEPTED, "success"),
        (BY_TEXT, redirect("/again"), UNCONFIRMED, "failure"),
        (BY_TEXT, redirect("/missing"), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("/thanks/broken"), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("/thanks/busy"), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("/loop"), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("http://[broken"), UNCONFIRMED, "neither"),
        (BY_TEXT, redirect("/thanks", 307), UNCONFIRMED, "neither"),
        (BY_REDIRECT, redirect("/thanks", 308), UNCONFIRMED, "neither"),
        (BY_REDIRECT, redirect("thanks/silent?id=1", 303), ACCEPTED, "success"),
        (BY_REDIRECT, redirect("/step"), ACCEPTED, "success"),
        (BY_REDIRECT, redirect("/thanks/broken"), ACCEPTED, "success"),
        (BY_REDIRECT, redirect("/login?next=/thanks"), UNCONFIRMED, "neither"),
        (BY_REDIRECT, reply("Thank you", Location="/thanks"), UNCONFIRMED, "neither"),
        (BY_STATUS, reply(), ACCEPTED, "success"),
        (BY_STATUS, redirect("/thanks"), ACCEPTED, "success"),
        (BY_STATUS, redirect("/thanks", 303), UNCONFIRMED, "neither"),
        (BY_STATUS, redirect("/login"), UNCONFIRMED, "neither"),
        (BY_STATUS, redirect("/thanks/broken"), UNCONFIRMED, "success"),
        (BY_ALL, redirect("/thanks", 303), ACCEPTED, "success"),
        (BY_ALL, redirect("/thanks", 302), UNCONFIRMED, "neither"),
        (BY_ALL, redirect("/thanks/silent", 303), UNCONFIRMED, "neither"),
    ],
)
def test_a_post_is_sent_once_and_judged_by_the_rules(site, rules, answer, verdict, matched):
    site.routes |= {**PAGES, "/send": answer}
    result = site.submit(rules=rules)
    assert (result.verdict, result.matched, len(site.posts)) == (verdict, matched, 1)


@pytest.mark.parametrize("rules", [BY_TEXT, BY_REDIRECT])
def test_a_redirect_out_of_the_origins_is_neither_followed_nor_a_success(site, elsewhere, rules):
    site.routes["/send"] = redirect(f"{elsewhere.origin}/thanks?private=1")
    result = site.submit(rules=rules)
    assert (result.verdict, result.http_status, result.final_url) == (UNCONFIRMED, 302, f"{elsewhere.origin}/thanks")
    assert "outside the target" in result.detail
    assert "private" not in result.detail
    assert elsewhere.requests == []


def test_the_next_page_gets_the_posts_cookie_and_nothing_else_of_it(site):
    site.routes |= {**PAGES, "/send": redirect("/thanks?id=1", Set_Cookie="flash=1")}
    result = site.submit()
    last = site.requests[-1]
    assert (last.method, last.body, last.headers["Cookie"], last.headers["Idempotency-Key"]) == (
        "GET",
        b"",
        "flash=1",
        None,
    )
    assert (result.http_status, result.final_url) == (302, f"{site.origin}/thanks")


@pytest.mark.parametrize(
    ("answer", "verdict", "retry_after", "outage"),
    [
        (reply(status=429, Retry_After=9), Verdict.THROTTLED, 9, False),
        (reply(status=503, Retry_After=9), UNCONFIRMED, 9, True),
        (reply(status=403, Retry_After=9), UNCONFIRMED, None, False),
        (reset, UNCONFIRMED, None, True),
        (hang, UNCONFIRMED, None, True),
        (redirect("/hang"), UNCONFIRMED, None, True),
        (reply(b"Thank you" + b" " * 10_000_000), UNCONFIRMED, None, False),
    ],
)
def test_trouble_after_sending_is_reported_as_it_was(site, answer, verdict, retry_after, outage):
    site.routes |= {"/send": answer, "/hang": hang}
    visit = site.visit()
    visit.open(soon())
    result = visit.post("TOKEN", soon().within(1))
    assert (result.verdict, result.retry_after, result.outage, len(site.posts)) == (verdict, retry_after, outage, 1)


def test_a_post_that_could_not_connect_was_not_sent():
    with running(Site()) as site:
        visit = site.visit()
        visit.open(soon())
    result = visit.post("TOKEN", soon())
    assert (result.verdict, result.outage) == (Verdict.NOT_SENT, True)


def test_a_visit_posts_only_once(site):
    visit = site.visit()
    visit.open(soon())
    assert [visit.post("TOKEN", soon()).verdict for _ in range(2)] == [ACCEPTED, Verdict.NOT_SENT]
    assert len(site.posts) == 1


def test_an_error_of_ours_after_sending_leaves_the_post_unconfirmed(site, monkeypatch):
    def fail(*args):
        raise KeyError("private")

    monkeypatch.setattr(post, "judge", fail)
    result = site.submit()
    assert (result.verdict, result.http_status) == (UNCONFIRMED, 200)
    assert "private" not in result.detail


@pytest.mark.parametrize(
    ("text", "answer", "found"),
    [
        ("We'll write & call", reply("We&#x27;ll write &amp; call"), True),
        ("Thank you, Ada", reply("<h1>Thank\n  you,&nbsp;<b>A</b>da</h1>"), True),
        ("Thank you", reply("Thank<br>you"), True),
        ("Thank you", reply("<title>Thank you</title>"), True),
        ('<p class="sent">', reply('<p class="sent">'), True),
        ("Reçu", reply("Reçu".encode("latin-1"), content_type="text/html; charset=iso-8859-1"), True),
        ("Спасибо", reply("<meta charset=koi8-r>Спасибо".encode("koi8-r"), content_type="text/html"), True),
        ("Reçu", reply('{"message":"Re\\u00e7u"}', content_type="application/json"), True),
        ('"ok":true', reply('{"ok":true}', content_type="application/json"), True),
        ("a <b", reply("a <b", content_type="text/plain"), True),
        ("Thank you", reply("thank you"), False),
        (
            "Thank you",
            reply("<script>say('Thank you')</script><!-- Thank you --><template>Thank you</template>"),
            False,
        ),
        ("Thank you", reply("<textarea>Thank you</textarea><input value='Thank you'>"), False),
    ],
)
def test_text_is_matched_as_a_person_would_read_it(site, text, answer, found):
    site.routes["/send"] = answer
    assert site.submit(rules={"success": {"text": text}}).verdict is (ACCEPTED if found else UNCONFIRMED)


@pytest.mark.parametrize(
    ("html", "receipt"),
    [
        ("<p id=ref>\n No. <b>A&amp;7</b><script>x</script> </p><p id=ref>other", "No. A&7"),
        ("<p id=ref>a\x1b\x00b", "ab"),
        ("<p id=ref>" + "x" * 5000, "x" * 200),
        ("<p id=other>7", None),
    ],
    ids=range(4),
)
def test_the_receipt_is_short_plain_text(site, html, receipt):
    site.routes |= {"/send": redirect("/thanks"), "/thanks": reply(f"Thank you{html}")}
    result = site.submit(rules={"receipt": "#ref"})
    assert (result.verdict, result.receipt) == (ACCEPTED, receipt)
