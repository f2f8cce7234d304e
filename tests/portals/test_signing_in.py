"""One process's sign-ins, with no database: what the site sees, and what is said of each way to fail."""

import pytest
from pydantic import ValidationError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Failure, Hold, Transient
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline_testing.simulators import Reset, Status
from tests.portals.portal import PASSWORD, PASSWORD_ENV, USER, WIDGET

BOXES = '<input name="u"><input type="password" name="p">'


class Client:
    def __init__(self, portal, password=PASSWORD, **target):
        self.portal = portal
        settings = Settings.model_validate({"targets": {"portal": portal.target(**target)}})
        self.visits = Visits(settings, passwords=lambda _: password)

    def start(self, job_id="a", **keys):
        return self.visits.start(parse_job(self.portal.job(job_id, **keys)), "portal")

    def file(self, job_id="a"):
        with self.start(job_id) as visit:
            assert visit.open(soon()) is None
            return visit.post(None, soon()).verdict

    def failure(self, seconds=60, **keys):
        with self.start(**keys) as visit, pytest.raises(Failure) as raised:
            visit.open(Deadline.after(seconds))
        assert PASSWORD not in raised.value.detail
        return raised.value


def soon():
    return Deadline.after(60)


@pytest.fixture
def portal(make_portal):
    return make_portal(steps=1, widget_at=0)


@pytest.mark.parametrize("signed_out", ["redirect", "blank", 401, 403, 404])
def test_a_session_is_reused_until_it_ends_and_then_renewed(portal, signed_out):
    portal.signed_out = signed_out
    client = Client(portal)
    assert [client.file("a"), client.file("b"), len(portal.sign_ins())] == [Verdict.ACCEPTED, Verdict.ACCEPTED, 1]
    portal.end_sessions()
    assert [client.file("c"), len(portal.sign_ins())] == [Verdict.ACCEPTED, 2]
    assert [(filing.job_id, filing.user) for filing in portal.filings()] == [("a", USER), ("b", USER), ("c", USER)]


def test_two_open_visits_never_share_a_session(portal):
    client = Client(portal)
    client.file("first")
    with client.start("a") as a, client.start("b") as b:
        a.open(soon())
        b.open(soon())
        assert [visit.post(None, soon()).verdict for visit in (a, b)] == [Verdict.ACCEPTED] * 2
    assert len(portal.sign_ins()) == 2


@pytest.mark.parametrize("fault", [Reset(), Status(200, "Not accepted")])
def test_a_session_whose_post_did_not_succeed_serves_no_other_job(portal, fault):
    client = Client(portal)
    portal.inject("post", fault)
    assert client.file("a") is not Verdict.ACCEPTED
    client.file("b")
    assert len({post.headers["Cookie"] for post in portal.posts()}) == 2


def test_an_outage_of_the_page_keeps_the_session(portal):
    client = Client(portal)
    client.file("a")
    portal.inject("page", Status(502))
    assert client.failure().outage
    assert (client.file("b"), len(portal.sign_ins())) == (Verdict.ACCEPTED, 1)


@pytest.mark.parametrize(
    ("signed_out", "reply", "page"),
    [
        ("redirect", None, None),
        ("blank", None, None),
        (403, None, None),
        ("redirect", None, Status(502)),  # the refusal is plain though the form's page is down
        (403, Status(401), None),
        ("blank", Status(200, "Sorry."), None),
    ],
)
def test_a_refused_sign_in_is_not_repeated(portal, signed_out, reply, page):
    portal.signed_out = signed_out
    for endpoint, fault in (("sign_in", reply), ("page", page)):
        portal.inject(endpoint, lambda _, fault=fault: fault)
    client = Client(portal, password="wrong")
    first, second = client.failure(), client.failure()
    assert isinstance(first, Hold)
    assert first.detail.startswith("sign-in: refused")
    assert (second.reason, second.detail, len(portal.sign_ins())) == ("target_held", first.detail, 1)


@pytest.mark.parametrize(
    ("endpoint", "fault", "reason"),
    [
        ("sign_in_page", Status(503), "page_error"),
        ("sign_in", Reset(), "page_error"),
        ("sign_in", Reset(after=True), "page_error"),
        ("sign_in", Status(500), "page_error"),
        ("sign_in", Status(408), "page_error"),
        ("sign_in", Status(429, headers={"Retry-After": "7"}), "target_busy"),
        ("page", Status(502), "page_error"),
    ],
)
def test_a_sign_in_that_gets_no_answer_is_an_outage(portal, endpoint, fault, reason):
    client = Client(portal)
    portal.inject(endpoint, fault)
    failure = client.failure()
    assert failure.reason == reason
    assert failure.outage if isinstance(failure, Transient) else failure.seconds == 7
    assert client.file() is Verdict.ACCEPTED


@pytest.mark.parametrize("fault", [Status(500), Status(502), Status(503), Status(504), Reset(after=True)])
def test_a_password_that_gets_only_errors_is_sent_three_times(portal, fault):
    portal.inject("sign_in", fault, times=None)
    client = Client(portal)
    assert [client.failure().reason for _ in range(5)] == ["page_error"] * 3 + ["target_held"] * 2
    assert len(portal.sign_ins()) == 3


def test_one_jobs_missing_page_is_no_refusal(portal):
    client = Client(portal)
    assert client.failure(pageurl=f"{portal.url}/typo").reason == "page_error"
    assert client.file() is Verdict.ACCEPTED


def test_a_lookup_gets_a_session_though_the_forms_page_is_gone(portal):
    with Client(portal).start(pageurl=f"{portal.url}/filed-already") as visit:
        reply = visit.signed_in_fetcher(soon()).get("it", Url.parse(f"{portal.url}/filings?ref=1"), soon(), {}, [])
    assert b"nothing on file" in reply.body


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (f"<form method=post>{BOXES}{WIDGET}</form>", "asks for a CAPTCHA.*service account"),
        (f"<form method=post>{BOXES}<img src=c.png><input name=captcha_1></form>", "asks for a CAPTCHA"),
        (f"<form method=post>{BOXES}<input type=hidden name=g-recaptcha-response></form>", "asks for a CAPTCHA"),
        (f"<form method=post>{BOXES}<input name=c autocomplete=one-time-code></form>", "a second factor.*service"),
        (f"<form method=post>{BOXES}<input name=otp_token></form>", "a second factor"),
        (f"<form method=post action=http://localhost:9/login>{BOXES}</form>", "localhost:9, outside the target"),
        (f"<form method=get>{BOXES}</form>", "only POST"),
        ("<form method=post><input name=u></form>", "no such form.*Fix sign_in.pageurl"),
        ("<form method=post><input type=password name=p></form>", r"\(found: p\). Set sign_in.user_field"),
        (f"<form method=post action=/a>{BOXES}</form><form method=post action=/b>{BOXES}</form>", "2 forms"),
        (f"<a id=logout></a><form method=post>{BOXES}</form>", "proves nothing"),
    ],
)
def test_a_sign_in_that_cannot_be_made_holds_the_target_and_sends_no_password(portal, page, said):
    portal.inject("sign_in_page", Status(200, page))
    with Client(portal).start() as visit, pytest.raises(Hold, match=said):
        visit.open(soon())
    assert [request.endpoint for request in portal.requests()] == ["sign_in_page"]


@pytest.mark.parametrize(
    ("page", "keys", "sent"),
    [
        (f"<form method=post><input name=company value=7>{BOXES}</form>", {}, {"company": "7"}),
        (f"<form method=post>{BOXES}</form>" * 2, {}, {}),
        (f"<form method=post>{BOXES}<input type=password name=again></form><form method=post>{BOXES}</form>", {}, {}),
        (f"<script src=/recaptcha/api.js?render=k></script><form method=post>{BOXES}</form>", {}, {}),
        (f"<form method=post>{WIDGET}</form><form method=post>{BOXES}</form>", {}, {}),
        (
            "<form method=post><input name=u autocomplete=username><input name=x><input type=password name=p>",
            {},
            {"x": ""},
        ),
        ("<form method=post><input name=p><input name=u></form>", {"user_field": "u", "password_field": "p"}, {}),
        (f"<form method=post action=/a>{BOXES}</form><form id=b method=post>{BOXES}</form>", {"form": "#b"}, {}),
    ],
)
def test_the_user_and_the_password_go_to_their_boxes(portal, page, keys, sent):
    portal.inject("sign_in_page", Status(200, page))
    Client(portal, sign_in=keys).failure()  # the portal's own form has other names
    [request] = portal.sign_ins()
    assert {name: request.value(name) for name in request.fields} == {"u": USER, "p": PASSWORD, **sent}


def test_the_password_does_not_follow_a_redirect(portal):
    portal.inject("sign_in", Status(307, headers={"Location": "/elsewhere"}))
    assert isinstance(Client(portal).failure(), Hold)
    assert portal.requests("other") == []


def test_a_second_factor_after_the_password_is_named(portal):
    portal.inject("sign_in", Status(200, "<form method=post><input name=totp></form>"))
    assert "now asks for a second factor" in Client(portal).failure().detail


def test_a_rule_that_the_forms_page_never_meets_is_told_from_a_wrong_password(portal):
    failure = Client(portal, sign_in={"signed_in": {"text": "Welcome"}}).failure()
    assert isinstance(failure, Hold)
    assert "it worked, but" in failure.detail


def test_a_session_that_ends_right_after_its_sign_in_holds_nothing(portal):
    portal.inject("page", lambda _: portal.end_sessions() if len(portal.sign_ins()) == 1 else None, None)
    assert (Client(portal).file(), len(portal.sign_ins())) == (Verdict.ACCEPTED, 2)


def test_without_a_password_nothing_is_sent(portal):
    assert f"Export {PASSWORD_ENV}" in Client(portal, password="\n").failure().detail
    assert portal.requests() == []


def test_no_sign_in_starts_that_could_not_end_in_time(portal):
    assert (Client(portal).failure(seconds=14).reason, portal.sign_ins()) == ("out_of_time", [])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"password": "hunter2"}, "does not belong in this file"),
        ({"password_env": "hunter2"}, "upper case"),
        ({"password_env": "CAPTCHAAI_API_KEY"}, "provider's key"),
        ({"user": ["one", "another"]}, "valid string"),
        ({"pageurl": "https://other.example.test/login"}, "Add that to origins"),
        ({"signed_in": {"status": 200}}, "only text and selector"),
    ],
)
def test_settings_that_would_misuse_an_account_are_refused(portal, keys, said):
    with pytest.raises(ValidationError, match=said) as raised:
        Client(portal, sign_in=keys)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("status", [200, 302])
def test_the_words_of_the_sign_in_page_confirm_no_post(portal, status):
    client, page = Client(portal), f"<p>Thank you for your visit.</p><form method=post>{BOXES}</form>"
    client.file("a")
    portal.inject("post", Status(status, page, headers={"Location": "/login"}))
    portal.inject("sign_in_page", Status(200, page))
    assert (client.file("b"), portal.filings("b")) == (Verdict.UNCONFIRMED, [])
