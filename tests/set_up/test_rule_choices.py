"""Which rule and which reference a reply teaches, and that they hold for the next job and for no other outcome."""

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Target
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.sites.filing.kept_reply import KeptReply, keep_reply
from captcha_pipeline_client.learning.references import likely_references, place_of
from captcha_pipeline_client.learning.rule_choices import rule_choices, rule_for_words
from tests.forms.site import form, redirect, reply

FORM = "<title>Claims</title><p>Thank you for choosing us.</p>" + form("<label>Name <input name=who></label>")
JSON = "application/json"


def post(site, answer, page=None, who="Ada Lovelace", **rules):
    """`answer` is a reply, its HTML, or an address that leads to `page`."""
    if isinstance(answer, str) and answer.startswith("/"):
        site.routes[answer.partition("?")[0]], answer = reply(page or "<p>Done"), redirect(answer)
    site.routes["/send"] = reply(answer) if isinstance(answer, str) else answer
    return site.submit(FORM, fields={"who": who}, rules={"success": None} | rules)


def kept(site, *answer, **rules):
    result = post(site, *answer, **rules)
    target = Target.model_validate({"origins": [site.origin], "authorization": "Ours", **rules})
    return KeptReply.model_validate_json(keep_reply(result)), target


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        (["<p>Claim C-17 was received on 3 December 2026</p>"], {"text": "was received on"}),
        (["<p>Stored on Monday, March 2, 2026 at 4:05 p.m. as QXZJWK for you"], {"text": "Stored on"}),
        (["<title>Result</title><p>Your insurance claim number 17 was accepted"], {"text": "was accepted"}),
        (["<h1>Result</h1><p>It is with our clerks"], {"text": "It is with our clerks"}),
        (["<p>Ticket opened a moment ago"], {"text": "Ticket opened"}),
        (["<p>申請を受け付けました"], {"text": "申請を受け付けました"}),
        (["/claims/17/", "<h1>Your claim</h1>"], {"text": "Your claim", "redirect": "/claims/"}),
        (
            ["/form1", "<p class=ok-message>issue 1 created"],
            {"text": "created", "selector": ".ok-message", "status": 302},
        ),
        ([reply('{"status": "queued", "id": 7}', content_type=JSON)], {"json": {"status": "queued"}}),
    ],
)
def test_the_first_rule_for_a_filing_holds_nothing_that_changes(site, answer, rule):
    assert rule_choices(*kept(site, *answer), "filed")[0] == rule


def test_no_rule_is_offered_that_the_blank_page_has_or_that_holds_a_value(site):
    choices = rule_choices(*kept(site, "<h1>Thank you, Ada Lovelace. We have your claim</h1>"), "filed")
    assert choices == [{"text": "We have your claim"}]


@pytest.mark.parametrize(
    ("answer", "meaning"),
    [
        ([FORM + "<p class=error>Name is taken"], "filed"),
        ([FORM + "<p>Your claim could not be saved"], "filed"),
        ([FORM], "filed"),
        (["<h1>Result</h1><p>17 created"], "filed"),
        (["<h1>Status of your claim</h1><p>Rejected"], "filed"),
        ([reply("<h1>Thank you</h1>", 404)], "filed"),
        (["<p class=alert-success>We have it"], "try_again"),
        (["<title>Result</title><p>We have it"], "refused"),
        (["/claims/17/", "<p class=error>Your password expires soon"], "try_again"),
        (["<h1>Please review</h1>"], "next_step"),
    ],
)
def test_a_meaning_that_the_reply_does_not_prove_has_no_rule(site, answer, meaning):
    assert rule_choices(*kept(site, *answer), meaning) == []


@pytest.mark.parametrize(
    ("html", "meaning", "verdict"),
    [
        (FORM + "<p class=error>Name Ada Lovelace is taken already", "refused", Verdict.INVALID),
        (FORM.replace("name=who", "name=who aria-invalid=true"), "refused", Verdict.INVALID),
        (FORM + "<p>The CAPTCHA was wrong", "try_again", Verdict.REFUSED),
        ("<h2>Step 2 of 3</h2><form method=post><input name=town></form>", "next_step", Verdict.NEXT_STEP),
    ],
)
def test_a_rule_that_is_learnt_from_one_job_judges_the_next(site, html, meaning, verdict):
    key = {"refused": "invalid", "try_again": "failure", "next_step": "next_step"}[meaning]
    rules = {key: rule_choices(*kept(site, html), meaning)[0]}
    assert post(site, html.replace("Ada Lovelace", "Grace"), who="Grace", **rules).verdict is verdict
    assert post(site, "<h1>We have it</h1>", **rules).verdict is Verdict.UNCONFIRMED


@pytest.mark.parametrize(
    ("words", "flaw"),
    [
        ("Thank you", "before anything is posted"),
        ("Ada Lovelace", "a value of this job"),
        ("Claim 17", "a number"),
        ("Accepted", "does not have them"),
        ("Approved", "does not have them"),
    ],
)
def test_words_that_a_person_chooses_must_be_proof(site, words, flaw):
    subject = kept(site, "<p>Thank you, Ada Lovelace. Claim 17 is in.<p hidden>Approved")
    with pytest.raises(UserError, match=flaw):
        rule_for_words(*subject, "filed", words, [])
    assert rule_for_words(*subject, "filed", " is  in", []) == {"text": "is in"}


@pytest.mark.parametrize(
    ("answer", "first", "second"),
    [
        (["<p>Filed on 2026-12-30 at 10:15 <b id=receipt>{}</b>"], "F-000001", "G-2"),
        (["<p>Filed on 3 May 2026. Your reference is {}. Call 0800 123456."], "2026/0017", "2027/A1"),
        (["<table><tr><th>Total<td>12.50<tr><th>Case number<td>{}</table>"], "1017", "a0f3"),
        (["<p>Filed.<p>{} has been opened"], "REQ17", "REQ18"),
        (["/claims/{}/view"], "17", "18"),
        (["/view?ticket={}&key=0123456789abcdef0123"], "invoices-1", "returns-2"),
        (["/issue{}", "<p>file 1 created<br>issue {} created"], "1", "27"),
    ],
)
def test_the_reference_is_found_and_its_rule_reads_the_next_one(site, answer, first, second):
    subject = kept(site, *(text.format(first) for text in answer))
    place = place_of(first, *subject)
    assert likely_references(*subject)[0].value.endswith(first)
    rules = {"success": rule_choices(*subject, "filed", [first])[0], "receipt": place.rule}
    assert post(site, *(text.format(second) for text in answer), **rules).receipt == second


def test_a_short_reference_that_stands_in_several_places_is_not_guessed(site):
    subject = kept(site, "<p>file 1 created<br>issue 1 created")
    with pytest.raises(UserError, match="several places"):
        place_of("1", *subject)
    rule = place_of("issue 1", *subject).rule
    later = post(site, "<p>file 5 created<br>issue 4 created", success={"text": "created"}, receipt=rule)
    assert later.receipt == "issue 4"


def test_a_kept_reply_holds_no_secret(site):
    secrets = ["csrf-0123456789abcdef", "key-0123456789abcdef", "TOKEN", "in-a-script", "in-a-link", "out-of-sight"]
    page = f"""<p>Done with TOKEN. Your key is {secrets[1]}<input type=hidden name=_csrf value={secrets[0]}>
        <script>x = "in-a-script"</script><a href="/?s=in-a-link" data-id=in-a-link>More</a><p hidden>out-of-sight"""
    stored = keep_reply(post(site, f"/done?key={secrets[1]}", page))
    assert [secret for secret in secrets if secret in stored] == []
    assert KeptReply.model_validate_json(stored).text[0].startswith("Done with [hidden]. Your key is [hidden]")
