"""What looks like a success, a refusal or a next step, and proves none."""

import random
import tomllib

import pytest

from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.session import Reply
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import Answer, Baseline, Conditions, Matches, judge
from tests.forms.site import form, redirect, reply, soon
from tests.judging.offline import URL, judged, page_of, target_with

ACCEPTED, REFUSED, UNCONFIRMED = Verdict.ACCEPTED, Verdict.REFUSED, Verdict.UNCONFIRMED
FORM = form("<input name=item>")
SIGN_IN = "<form method=post><input name=u><input type=password name=p></form>"


def verdict_of(html, blank=FORM, **rules):
    return judged(target_with(**rules), page_of(blank), html).verdict


@pytest.mark.parametrize(
    ("text", "html", "is_proof"),
    [
        ("successful", "Your booking was unsuccessful.", False),
        ("successful", "Your booking was un<b>successful</b>.", False),
        ("successful", "Your booking was un&shy;successful.", False),
        ("successful", "<p class=unsuccessful>", False),
        ("successful", "It was not successful.", False),
        ("approved", "Status: non-approved", False),
        ("accepted", '{"status": "not_accepted"}', False),
        ("sent", "It couldn\u2019t be sent.", False),
        ("gültig", "Die Buchung ist ungültig.", False),
        ("успешно", "Оплата прошла безуспешно", False),
        ("완료", "접수 미완료", False),
        ("成功", "提交不成功", False),
        ("sent", "It was not successfully sent.", False),
        ("sent", "It failed to be sent.", False),
        ("sent", "No message was sent.", False),
        ("saved", "Nothing was saved.", False),
        ("saved", "1 error prohibited this order from being saved:", False),
        ("successful", "It was un\u200bsuccessful.", False),
        ("gesendet", "Sie konnte nicht erfolgreich gesendet werden.", False),
        ("enviado", "El mensaje no se ha enviado.", False),
        ("envoyé", "Le message n'a pas pu être envoyé.", False),
        ("inviato", "Il messaggio non è stato inviato.", False),
        ("отправлено", "Сообщение не было отправлено.", False),
        ("wysłana", "Wiadomość nie została wysłana.", False),
        ("成功", "提交未能成功", False),
        ("sent", "It was not<br>sent.", False),
        ("sent", "It was not<br>yet<br>sent.", False),
        ("sent", "<p>It was not</p><p>successfully sent.</p>", False),
        ("sent", "It was not <span class=message>sent</span>.", False),
        ("sent", "It was not <span hidden>really</span> sent.", False),
        ("Sent", "<h1>Not<br>Sent</h1>", False),
        ("SENT", "<h1>IT COULD NOT BE<br>SENT</h1>", False),
        ("gesendet", "Sie wurde nicht<br>gesendet.", False),
        ("sent", "It was <span hidden>not</span> sent.", True),
        ("sent", "It failed<br>to be sent.", False),
        ("wrong code", "<h1>Verification failed</h1><p>wrong code</p>", True),
        ("sent", "It was<br>sent.", True),
        ("Thank you", "Newsletter: no<br>Thank you", True),
        ("created", "Ticket <em>Printer not working</em> has been created.", True),
        ("1 filing", "11 filings failed", False),
        ("successful", "An unsuccessful try, and then a successful one.", True),
        ("success", "Sent successfully.", True),
        ("Received", "<span>Status</span><span>Received</span>", True),
        ("Received", "<table><tr><td>No<td>Received</table>", True),
        ("enregistrement", "Merci pour l'enregistrement", True),
        ("成功", "提交成功", True),
        ("完了", "送信が完了しました", True),
        ("สำเร็จ", "ส่งสำเร็จ", True),
    ],
)
def test_a_phrase_counts_where_a_word_starts(text, html, is_proof):
    assert verdict_of(html, success={"text": text}) is (ACCEPTED if is_proof else UNCONFIRMED)


NOTE = "<p class=note id=n>Done</p>"
HIDDEN = [
    f"<div hidden>{NOTE}</div>",
    f"<div style='color: red; DISPLAY : None !important'>{NOTE}</div>",
    f"<span style=visibility:hidden>{NOTE}</span>",
    f"<div class='alert d-none'>{NOTE}</div>",
    f"<div class='govuk-!-display-none'>{NOTE}</div>",
    f"<div style='height: 0; overflow: hidden'>{NOTE}</div>",
    f"<style><!-- div.good {{ visibility: hidden }} --></style><div class=good>{NOTE}</div>",
    f"<dialog>{NOTE}</dialog>",
    f"<div popover>{NOTE}</div>",
    f"<style>a {{ display: block /* never closed</style><style>.note {{ display: none }}</style>{NOTE}",
    f"<div style='display: /* for now */ none'>{NOTE}</div>",
    f"<div style='display: none !important; display: block'>{NOTE}</div>",
    f"<div style='width: 0; overflow: hidden'>{NOTE}</div>",
    "<p class=note id=n style='font-size: 0px'>Done</p>",
    f"<div x-cloak x-show=sent>{NOTE}</div>",
    f"<style>[data-when=sent] {{ display: none }}</style><div data-when=sent>{NOTE}</div>",
    f"<style>.result > .note {{ display: none }}</style><div class=result>{NOTE}</div>",
    f"<style>.note {{ display: none }} .sent .note {{ display: block }}</style><div class=refused>{NOTE}</div>",
    f"<style>p.note {{ display: none }} .note {{ display: block }} p {{ display: block }}</style>{NOTE}",
    f"<style>.note {{ display: none !important }} #n {{ display: block }}</style>{NOTE}",
    f"<style>.note {{ visibility: hidden }} #n {{ display: block }}</style>{NOTE}",
    f"<style>.note {{ display: block }}</style><style>.note {{ display: none }}</style>{NOTE}",
    f"<div style='opacity: 0.0'>{NOTE}</div>",
    f"<div style='position: absolute; left: -9999px'>{NOTE}</div>",
    "<svg><symbol><text class=note id=n>Done</text></symbol></svg>",
    "<svg><title class=note id=n>Done</title></svg>",
    f"<style>/* x {{ */ #good, #other {{ color: red; display: none }}</style><div id=good>{NOTE}</div>",
    "<div data-success='Done'></div><meta name=description content=Done><a title=Done></a>",
]
SHOWN = [
    f"<body style='display:none'>{NOTE}",
    f"<div class='hidden md:block'>{NOTE}</div>",
    f"<div class='overflow-hidden' style='display: none; display: block'>{NOTE}</div>",
    f"<dialog open>{NOTE}</dialog>",
    f"<body style='opacity: 0'>{NOTE}",
    f"<div style='font-size: 0'>{NOTE}</div>",
    f"<style>p:not(.a, .note, .b) {{ display: none }}</style>{NOTE}",
    f"<style>[v-cloak], main {{ display: none }}</style><main v-cloak>{NOTE}</main>",
    "<p class=note id=n style='font-size: 0.9em'>Done</p>",
    f"<style>.note {{ display: none }} .sent .note {{ display: block }}</style><div class=sent>{NOTE}</div>",
    f"<style>.refused .note, .note:empty, .note::after, .note[ {{ display: none }}</style>{NOTE}",
    f"<style>.note {{ display: none }} @media (min-width: 9em) {{ .note {{ display: block }} }}</style>{NOTE}",
    f"<style>.note {{ display: none }} .note:not(:empty) {{ display: block }}</style>{NOTE}",
    f"<div style='opacity: 0.9; fill-opacity: 0; left: -10px'>{NOTE}</div>",
    "<svg><text class=note id=n>Done</text></svg>",
    f"<style>.box {{ display: none }}</style><div class=box style='display: block'>{NOTE}</div>",
    f"<style>.box {{ display: none }} .open {{ display: block }}</style><div class='box open'>{NOTE}</div>",
    f"<style>@media print {{ a {{ color: red }} .box {{ display: none }} }}</style><div class=box>{NOTE}</div>",
]


@pytest.mark.parametrize("rule", [{"text": "Done"}, {"selector": ".note"}, {"text": 'id="n"'}], ids=str)
def test_what_is_hidden_proves_nothing(rule):
    for key, verdict in {"success": ACCEPTED, "failure": REFUSED, "next_step": Verdict.NEXT_STEP}.items():
        verdicts = [verdict_of(html + FORM, **{key: rule}) for html in HIDDEN + SHOWN]
        assert verdicts == [UNCONFIRMED] * len(HIDDEN) + [verdict] * len(SHOWN), key


@pytest.mark.parametrize("rule", [{"text": "Filed"}, {"selector": "option[value=filed]"}], ids=str)
@pytest.mark.parametrize(
    ("html", "is_proof"),
    [
        ("<select><option selected>Draft<option value=filed>Filed</select>", False),
        ("<select><option>Draft<option value=filed>Filed</select>", False),
        ("<datalist><option value=filed>Filed</datalist>", False),
        ("<select><option>Draft<option value=filed selected>Filed</select>", True),
        ("<select><option value=filed>Filed</select>", True),
    ],
)
def test_only_the_option_that_a_list_shows_is_proof(rule, html, is_proof):
    assert verdict_of(html, success=rule) is (ACCEPTED if is_proof else UNCONFIRMED)


def test_an_option_of_the_blank_form_is_no_news_when_the_reply_repeats_it():
    blank = form("<select name=topic><option value=1>Other<option value=2>Parcel received damaged</select>")
    assert verdict_of("<p>Parcel received damaged</p>", blank, success={"text": "received"}) is UNCONFIRMED


@pytest.mark.parametrize(
    ("html", "is_proof"),
    [
        ("<div id=done></div><div class=form-error>That code is not known.</div>", False),
        ("<div id=done><p hidden>Filed</p></div>", False),
        ("<svg id=done><title>A tick</title></svg>", True),
        ("<form id=done><input name=stars><p hidden>Give one to five</p></form>", True),
        ("<div id=done></div><div class=form-error></div>", True),
        ("<div id=done>Filed</div><div class=form-error>No mail was sent.</div>", True),
    ],
)
def test_an_element_that_shows_nothing_does_not_outweigh_an_error(html, is_proof):
    assert verdict_of(html, success={"selector": "#done"}) is (ACCEPTED if is_proof else UNCONFIRMED)


@pytest.mark.parametrize(
    ("rules", "answer", "verdict"),
    [
        ({"success": {"text": "success"}}, '{"success": false}', UNCONFIRMED),
        ({}, '{"ok": false, "labels": {"done": "Thank you"}}', UNCONFIRMED),
        ({"failure": {"text": "failed"}}, '{"message": "Thank you", "error": "mail failed"}', UNCONFIRMED),
        ({}, '{"message": "Thank you", "errors": []}', ACCEPTED),
        ({"success": {"json": {"message": "Thank you"}}}, '{"message": "Thank you", "error": "no mail"}', ACCEPTED),
    ],
)
def test_words_do_not_confirm_json_that_reports_an_error(site, rules, answer, verdict):
    site.routes["/send"] = reply(answer, content_type="application/json")
    assert (site.submit(rules=rules).verdict, len(site.posts)) == (verdict, 1)


def test_a_hidden_part_of_the_form_can_hold_errors_but_no_success():
    dialog = f"<div hidden>{NOTE}{FORM}</div>"
    assert [verdict_of(dialog, **{key: {"text": "Done"}}) for key in ("success", "failure")] == [UNCONFIRMED, REFUSED]


def test_the_note_that_a_result_page_hides_casts_no_doubt_on_the_one_that_it_shows():
    html = "<p>Done</p><p hidden>Try again</p>"
    assert verdict_of(html, success={"text": "Done"}, failure={"text": "Try again"}) is ACCEPTED


def test_style_rules_that_would_take_minutes_on_a_deep_page_are_passed_over():
    rules = "".join(f".x{number} div div, .x{number} .a {{ display: none }}" for number in range(200))
    html = f"<style>{rules}</style>{'<div class=a>' * 1000}{'<div class=a></div>' * 20_000}Done"
    assert verdict_of(html, success={"text": "Done"}) is ACCEPTED


def test_no_selector_in_a_pages_own_styles_keeps_it_from_being_judged():
    draw = random.Random(1)
    pieces = [*"ab_-1.#[]=~^$*|'\" >+,:()\\\n\v", ".a", "#b", "[a]", "[a=b]", '[a=""]', "[a~='b']", "div", "é"]
    for _ in range(300):
        selectors = ("".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(30))
        rules = "".join(f"{one} {{ display: {draw.choice(['none', 'block'])} }}" for one in selectors)
        html = f"<style>{rules}</style><div class=a id=b a=b><div class=a></div></div>Done"
        assert verdict_of(html, success={"text": "Done"}) is ACCEPTED, rules


def test_a_reply_that_is_too_deep_to_read_is_in_doubt_and_says_why():
    result = judged(target_with(success={"text": "Done"}), page_of(FORM), "<div>" * 20_000 + "Done")
    assert (result.verdict, "nested too deeply" in result.detail) == (UNCONFIRMED, True)


PREFIX, EXACT, BARE = {"redirect": "/orders"}, {"redirect": "/orders/create"}, {"status": [200, 201, 302]}


@pytest.mark.parametrize(
    ("success", "answer", "why_not"),
    [
        (PREFIX, redirect("/orders"), None),
        (PREFIX, redirect("/orders/17"), None),
        (PREFIX, redirect("/orders/17;jsessionid=A1"), None),
        (EXACT, redirect("/orders/create"), None),
        (PREFIX, redirect("/orders/create"), "the form's own page"),
        (PREFIX, redirect("/orders/create/?errors=1"), "the form's own page"),
        (PREFIX, redirect("/orders/create;jsessionid=A1"), "the form's own page"),
        (PREFIX, redirect("/orders/check"), "the form's own page"),
        (EXACT, redirect("/orders/create/"), "the form's own page"),
        (PREFIX, redirect("/orders/17/edit"), None),
        (PREFIX, redirect("/orders/again"), "the form again, with an error"),
        (BARE, redirect("/orders/again"), "the form again, with an error"),
        (PREFIX, redirect("/orders/members"), "a sign-in page"),
        (PREFIX, redirect("/orders/login"), "a sign-in page"),
        (BARE, redirect("/orders/17"), None),
        (BARE, reply(), None),
        (BARE, reply('{"id": 17}'), None),
        (BARE, reply("OK", content_type="text/plain"), None),
        (BARE, reply("<h1>Created</h1>", 201), None),
        (BARE, reply("That name is taken."), "no web page"),
        (BARE, reply(Refresh="0; url=/orders/17"), None),
        (BARE, redirect("/orders/create"), "the form's own page"),
        (BARE, redirect("/orders/members"), "a sign-in page"),
        (BARE, redirect("http://127.0.0.1:1/sso/start"), "a sign-in page"),
    ],
)
def test_a_prefix_or_a_status_does_not_confirm_the_way_back(site, success, answer, why_not):
    site.routes |= {"/orders/create": reply(FORM), "/orders/check": redirect("/orders/create"), "/send": answer}
    site.routes |= {"/orders/members": reply(SIGN_IN), "/orders/17": reply("Order 17")}
    site.routes |= {"/orders/17/edit": reply(FORM), "/orders/again": reply(f"<p class=alert-danger>No stock{FORM}")}
    result = site.submit(path="/orders/create?lang=en", rules={"success": success})
    assert (result.verdict, len(site.posts)) == (UNCONFIRMED if why_not else ACCEPTED, 1)
    assert (why_not or "") in result.detail


@pytest.mark.parametrize(
    ("prefix", "path", "is_proof"),
    [
        ("/orders", "/orders-closed", False),
        ("/orders", "/orders_paused/today", False),
        ("/orders", "/ordersunavailable.php", False),
        ("/orders", "/orders/closed", False),
        ("/orders/", "/orders/17/declined.html", False),
        ("/confirm", "/confirm-your-email", False),
        ("/orders", "/orders/acme-ltd", True),
        ("/orders", "/orders/7-shop-closed", True),
        ("/orders", "/orders.php", True),
        ("/issue", "/issue4", True),
        ("/order", "/order-A7F3", True),
        ("/order-", "/order-abc", True),
        ("/thank", "/thank-you/", True),
        ("/orders-closed", "/orders-closed", True),
        ("/tickets/closed", "/tickets/closed/", True),
    ],
)
def test_a_prefix_does_not_confirm_a_page_that_only_starts_like_it(site, prefix, path, is_proof):
    site.routes |= {"/send": redirect(path), path: reply("A page")}
    result = site.submit(rules={"success": {"redirect": prefix}})
    assert (result.verdict, len(site.posts)) == (ACCEPTED if is_proof else UNCONFIRMED, 1)
    assert ("give that whole path" in result.detail) is not is_proof


@pytest.mark.parametrize(("status", "verdict"), [(403, REFUSED), (419, REFUSED), (422, Verdict.INVALID)])
def test_the_rule_that_an_unexplained_error_proposes_can_be_pasted(site, status, verdict):
    site.routes["/send"] = reply("No", status)
    rule = site.submit().detail.partition(", add ")[2]
    assert site.submit(rules=tomllib.loads(rule)).verdict is verdict


@pytest.mark.parametrize(("rules", "may_help"), [({}, False), ({"failure": {"status": 405}}, True)])
def test_only_a_rule_has_a_post_retried_that_reached_no_application(site, rules, may_help):
    site.routes["/send"] = reply("No", 405)
    result = site.submit(rules=rules)
    assert (result.verdict, result.retry_may_help) == (REFUSED, may_help)


def step(inside, action="/send"):
    return f"<form method=post action={action}>{inside}</form>"


FIRST = "<input name=a><input name=b><input type=hidden name=csrf value={}><input type=hidden name=step value={}>"
BUTTON_ONLY = "<input type=hidden name=csrf value={}><button>{}</button>"


@pytest.mark.parametrize(
    ("first", "second", "goes_on"),
    [
        (FIRST.format("x", 1), step("<input name=c>"), True),
        (FIRST.format("x", 1), step(FIRST.format("y", 2)), True),
        (FIRST.format("x", 1), step(FIRST.format("y", 1) + "<input name=c>"), True),
        (FIRST.format("x", 1), step(FIRST.format("y", 1) + "<button name=confirm value=1>File</button>"), True),
        (FIRST.format("x", 1), step(BUTTON_ONLY.format("y", "File")), True),
        (BUTTON_ONLY.format("x", "Start"), step(BUTTON_ONLY.format("y", "File")), True),
        (BUTTON_ONLY.format("x", "File"), step(BUTTON_ONLY.format("y", "File")), False),
        (FIRST.format("x", 1), step(FIRST.format("y", 1)), False),
        (FIRST.format("x", 1), step(FIRST.format("y", 1) + "<input type=hidden name=last value=7>", "/send/8"), False),
        (FIRST.format("x", 1), step(FIRST.format("y", 1) + "<input type=checkbox name=copy>"), False),
        (FIRST.format("x", 1), step(FIRST.format("y", 1).replace("<input name=b>", "")), False),
        (FIRST.format("x", 1), step("<button>Sign out</button>", "/logout"), False),
        (FIRST.format("x", 1), "", False),
        (FIRST.format("x", 1), "Thank you" + step("<input name=c>"), False),
    ],
    ids=range(14),
)
def test_a_next_step_needs_a_form_that_was_not_posted_and_no_success(site, first, second, goes_on):
    site.routes["/send"] = reply(f"<h1>Please review</h1>{second}")
    rules = {"next_step": {"text": "Please review"}, "strict": False}
    result = site.submit(step(first), rules=rules, type="none", fields={"c": "1"})
    assert (result.verdict, len(site.posts)) == (Verdict.NEXT_STEP if goes_on else UNCONFIRMED, 1), result.detail


@pytest.mark.parametrize(
    ("status", "shown", "verdict"),
    [
        (422, step("<input name=c>"), Verdict.NEXT_STEP),
        (422, step("<input name=a>"), REFUSED),
        (422, "", UNCONFIRMED),
        (403, step("<input name=c>"), UNCONFIRMED),
        (200, "<p>Try again" + step("<input name=c>"), REFUSED),
    ],
)
def test_a_step_may_come_as_422_and_loses_to_a_refusal(site, status, shown, verdict):
    site.routes["/send"] = reply(f"<h1>Step 2 of 3</h1>{shown}", status)
    rules = {"next_step": {"text": "Step"}, "failure": {"text": "Try again"}}
    assert site.submit("<h1>Step 1 of 3</h1>" + step("<input name=a>"), rules=rules, type="none").verdict is verdict


def test_a_confirmation_that_offers_the_first_step_again_ends_the_attempt(site):
    replies = iter([step("<input name=c>"), step("<input name=a>")])
    site.routes["/send"] = lambda handler: reply(f"<p>Please review {len(site.posts)}{next(replies)}")(handler)
    visit, verdicts = site.visit(step("<input name=a>"), rules={"next_step": {"text": "review"}}, type="none"), []
    for _ in range(2):
        visit.open(soon())
        verdicts.append(visit.post(None, soon()).verdict)
    assert verdicts == [Verdict.NEXT_STEP, UNCONFIRMED]


CONFIRMATION = """<p class=ref>Last time: F-16</p><p class=ref hidden>F-0</p>
    <p class=ref>Filed as <b>F-17</b>, today</p><table><tr><th>Case</th><td>2027/44</td></table>"""


@pytest.mark.parametrize(
    ("rule", "receipt"),
    [
        (".ref", "Filed as F-17, today"),
        ({"selector": ".ref", "pattern": r"(F-\d+)"}, "F-17"),
        ({"pattern": r"(F-\d+)"}, "F-17"),
        ({"pattern": r"Case (\S+)"}, "2027/44"),
        ({"selector": ".ref", "pattern": r"Ticket (\d+)"}, None),
        ({"url": "/cases/([^/]+)/"}, "A 17"),
        ({"url": r"[?&]no=(\d+)"}, "44"),
        ({"url": r"jsessionid=(\w+)"}, None),
    ],
)
def test_a_receipt_is_the_first_group_of_its_pattern_in_what_is_new(site, rule, receipt):
    site.routes["/send"] = redirect("/cases/A%2017/done;jsessionid=S1?no=44")
    site.routes["/cases/A%2017/done;jsessionid=S1"] = reply(f"Thank you{CONFIRMATION}")
    result = site.submit(f"<p class=ref>Last time: F-16</p>{FORM}", rules={"receipt": rule})
    assert (result.verdict, result.receipt) == (ACCEPTED, receipt)


@pytest.mark.parametrize(
    ("form_at", "rule", "location", "verdict"),
    [
        ("/orders/Create", {"redirect": "/orders"}, "/orders/create", UNCONFIRMED),
        ("/orders/new/", {"redirect": "/orders"}, "/orders/new/index.php", UNCONFIRMED),
        ("/orders/new.aspx", {"redirect": "/orders"}, "/orders/new", UNCONFIRMED),
        ("/orders/new", {"redirect": "/orders"}, "/orders/error", UNCONFIRMED),
        ("/orders/new", {"redirect": "/orders"}, "/orders?error=stock", UNCONFIRMED),
        ("/Apply.aspx", {"status": 302}, "/Oops.htm?aspxerrorpath=/Apply.aspx", UNCONFIRMED),
        ("/index.php?page=contact", {"status": 302}, "/?page=contact", UNCONFIRMED),
        ("/index.php?page=contact", {"status": 302}, "/?page=thanks", ACCEPTED),
        ("/orders/new", {"redirect": "/orders"}, "/orders/7-printer-error?error=0", ACCEPTED),
    ],
)
def test_a_redirect_to_the_form_in_another_spelling_or_to_an_error_is_no_success(form_at, rule, location, verdict):
    page, url = Page(Url.parse(URL.origin + form_at), FORM.encode(), "text/html"), Url.parse(URL.origin + location)
    answer = Answer(Reply(URL, 302, {}, b""), Reply(url, 200, {}, b"<p>Orders"), (url,))
    assert judge([Matches.of(Conditions(answer, Baseline([page]), target_with(success=rule)))]).verdict is verdict


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ('{"success": false, "data": {}}', UNCONFIRMED),
        ('{"status": "validation_failed"}', UNCONFIRMED),
        ('{"errors": {"item": "unknown"}}', UNCONFIRMED),
        ('{"id": 4, "status": "queued", "errors": [], "error": 0}', ACCEPTED),
    ],
)
def test_a_bare_status_confirms_no_json_that_reports_an_error(body, verdict):
    assert verdict_of(body, success={"status": 200}) is verdict
