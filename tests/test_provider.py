"""The provider's client, against the simulated provider."""

import json
from math import inf

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.provider.client import Kind, Provider, ThreadsInfo, classify
from captcha_pipeline_testing.simulators import Code, Drip, Empty, Hang, Reset, SimulatedProvider, Status, picture

PAGE = "https://app.example.test/contact?a=1&b=2"
IMAGE = picture.draw("seed", None)
V2 = Challenge(CaptchaType.RECAPTCHA_V2, PAGE, "site-key")
RECAPTCHA = {"method": "userrecaptcha", "googlekey": "k", "pageurl": PAGE}
CODES = {
    Kind.ACCOUNT: "ERROR_WRONG_USER_KEY ERROR_KEY_DOES_NOT_EXIST IP_BANNED ERROR_IP_BANNED ERROR_IP_NOT_ALLOWED",
    Kind.BUSY: "ERROR_NO_SLOT_AVAILABLE ERROR_TOO_MUCH_REQUESTS MAX_USER_TURN",
    Kind.BUSY_OR_ACCOUNT: "ERROR_ZERO_BALANCE",
    Kind.TRANSIENT: "ERROR_SERVER_ERROR ERROR_INTERNAL_SERVER_ERROR",
    Kind.TASK_OVER: "ERROR_CAPTCHA_UNSOLVABLE ERROR_WRONG_CAPTCHA_ID ERROR_WRONG_ID_FORMAT",
    Kind.PERMANENT: "ERROR_PAGEURL ERROR_GOOGLEKEY ERROR_WRONG_GOOGLEKEY ERROR_BAD_TOKEN_OR_PAGEURL ERROR_UPLOAD "
    "ERROR_BAD_PARAMETERS ERROR_TOO_BIG_CAPTCHA_FILESIZE ERROR_IMAGE_TYPE_NOT_SUPPORTED ERROR_NEVER_SEEN_BEFORE",
}


@pytest.fixture
def provider():
    with SimulatedProvider(hcaptcha=True) as provider:
        yield provider


@pytest.fixture
def client(provider):
    return Provider(provider.url, provider.key)


@pytest.mark.parametrize(
    ("challenge", "parameters"),
    [
        (Challenge(CaptchaType.RECAPTCHA_V2, PAGE, "k"), RECAPTCHA),
        (Challenge(CaptchaType.RECAPTCHA_V2, PAGE, "k", invisible=True), RECAPTCHA | {"invisible": "1"}),
        (Challenge(CaptchaType.RECAPTCHA_V3, PAGE, "k", action="buy"), RECAPTCHA | {"version": "v3", "action": "buy"}),
        (Challenge(CaptchaType.TURNSTILE, PAGE, "k"), {"method": "turnstile", "sitekey": "k", "pageurl": PAGE}),
        (Challenge(CaptchaType.HCAPTCHA, PAGE, "k"), {"method": "hcaptcha", "sitekey": "k", "pageurl": PAGE}),
        (Challenge(CaptchaType.IMAGE, PAGE, image=IMAGE), {"method": "base64"}),
    ],
)
def test_each_type_is_submitted_with_its_own_parameters(provider, client, challenge, parameters):
    reply = client.submit(challenge)
    [task] = provider.tasks()
    assert (reply.kind, reply.value) == (Kind.OK, task.id)
    assert (task.type, task.parameters, task.image) == (challenge.type, parameters | {"json": "1"}, challenge.image)


@pytest.mark.parametrize("form", [{}, {"plain": True}, {"integer_ids": True}], ids=str)
def test_a_task_is_followed_to_its_answer_in_every_reply_form(form):
    with SimulatedProvider(solve_time=inf, answer=lambda task: "OK|A_B|é", **form) as provider:
        client = Provider(provider.url + "/", provider.key)
        task_id = client.submit(V2).value
        assert client.poll(task_id).kind is Kind.PENDING
        assert client.threads_info() == ThreadsInfo(threads=5, working=1)
        provider.finish()
        reply = client.poll(task_id)
    assert (reply.kind, reply.value) == (Kind.OK, "OK|A_B|é")
    assert len(provider.requests()) == 4


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("kind", CODES)
def test_every_code_falls_in_its_class(provider, client, kind, bare):
    for code in CODES[kind].split():
        for endpoint in ("submit", "poll", "threadsinfo"):
            provider.inject(endpoint, Code(code, bare=bare))
        replies = client.submit(V2), client.poll("1"), client.threads_info()
        assert {(reply.kind, reply.code) for reply in replies} == {(kind, code)}


@pytest.mark.parametrize("fault", [Reset(), Empty(), Status(200, ""), Status(502), Status(200, b"\xff\x00")], ids=repr)
def test_a_call_without_a_usable_reply_is_unreadable_and_not_repeated(provider, client, fault):
    provider.inject("submit", fault)
    provider.inject("poll", fault)
    assert client.submit(V2).kind is client.poll("1").kind is Kind.UNREADABLE
    assert len(provider.requests()) == 2


@pytest.mark.parametrize("fault", [Hang(after=True), Drip(after=True)], ids=repr)
def test_a_stuck_call_ends_at_the_timeout_or_the_deadline(provider, client, fault):
    provider.inject("submit", fault, times=2)
    replies = Provider(provider.url, provider.key, 0.2).submit(V2), client.submit(V2, Deadline.after(0.2))
    assert {(reply.kind, reply.code) for reply in replies} == {(Kind.UNREADABLE, "timed out")}


def test_a_refused_connection_is_known_to_have_bought_nothing(provider, client):
    provider.stop_listening()
    assert client.submit(V2).kind is client.threads_info().kind is Kind.NOT_SENT


def test_a_redirect_is_not_followed_with_the_key(provider, client):
    provider.inject("submit", Status(307, headers={"Location": "/elsewhere"}))
    assert client.submit(V2).kind is Kind.UNREADABLE
    assert len(provider.requests()) == 1


@pytest.mark.parametrize("body", ["CAPCHA_NOT_READY", "OK|", "OK|<b>1</b>", '{"status":1,"request":null}'])
def test_a_submit_reply_without_a_task_id_is_unreadable(provider, client, body):
    provider.inject("submit", Status(200, body))
    assert client.submit(V2).kind is Kind.UNREADABLE


@pytest.mark.parametrize(("status", "kind"), [(429, Kind.BUSY), (503, Kind.UNREADABLE)])
def test_retry_after_is_passed_on(provider, client, status, kind):
    provider.inject("submit", Status(status, headers={"Retry-After": "7"}))
    reply = client.submit(V2)
    assert (reply.kind, reply.retry_after) == (kind, 7)


@pytest.mark.parametrize(
    ("body", "status", "kind"),
    [
        (' {"status":"1","request":"abc"}\r\n', 200, Kind.OK),
        ("ERROR_ZERO_BALANCE\n", 200, Kind.BUSY_OR_ACCOUNT),
        ("ERROR_WRONG_USER_KEY", 401, Kind.ACCOUNT),
        ("ERROR_SERVER_ERROR", 500, Kind.TRANSIENT),
        ("BAD_GATEWAY", 502, Kind.UNREADABLE),
        ("OK|abc", 500, Kind.UNREADABLE),
        ('{"status":1,"request":"ab', 200, Kind.UNREADABLE),
        ('{"status":[],"request":{}}', 200, Kind.UNREADABLE),
        (r'{"status":1,"request":"\ud800"}', 200, Kind.UNREADABLE),
        pytest.param("[" * 100_000, 200, Kind.UNREADABLE, id="deep"),
    ],
)
def test_odd_replies_are_classified_without_raising(body, status, kind):
    assert classify(body, status).kind is kind


def test_a_byte_order_mark_changes_no_reply(provider, client):
    provider.inject("poll", Status(200, "\ufeffOK|abc"))
    provider.inject("threadsinfo", Status(200, '\ufeff{"threads":"5","working_threads":3}'))
    assert (client.poll("1").value, client.threads_info()) == ("abc", ThreadsInfo(5, 3))


@pytest.mark.parametrize("body", ['{"threads":1e999,"working_threads":0}', '{"threads":"five"}', "OK|5", "[]"])
def test_threads_that_cannot_be_counted_are_unreadable(provider, client, body):
    provider.inject("threadsinfo", Status(200, body))
    assert client.threads_info().kind is Kind.UNREADABLE


def test_a_service_without_threadsinfo_gives_its_refusal(provider, client):
    provider.threadsinfo = False
    assert client.threads_info().kind is Kind.PERMANENT


def test_the_key_is_in_no_url_and_neither_key_nor_token_in_any_repr(provider, client):
    task_id = client.submit(V2).value
    token = provider.tasks()[0].answer
    seen = [client, client.poll(task_id), client.threads_info()]
    for secret in (provider.key, provider.key.upper(), token):
        for echo in (secret, f"ERROR_BAD_KEY: {secret}", json.dumps({"status": 0, "request": secret})):
            provider.inject("poll", Status(200, echo))
            seen.append(client.poll(task_id))
    assert provider.key not in repr(seen).lower()
    assert token not in repr(seen)
    assert {request.path for request in provider.requests()} == {"/in.php", "/res.php"}
    assert not any(request.query for request in provider.requests())
