"""The vendor's own client reads the simulated provider as it would the real one."""

from math import inf
from types import SimpleNamespace

import pytest
from captchaai import CaptchaAI, exceptions

from captcha_pipeline_testing.simulators import Code, Unsolvable, picture
from tests.simulators.client import PAGE

IMAGE = picture.draw("seed", None)


@pytest.fixture
def connect(provider, monkeypatch):
    """`between_calls` runs where the SDK would sleep."""
    monkeypatch.setenv("no_proxy", "*")
    clients = []

    def connect(key=provider.key, between_calls=lambda: None):
        monkeypatch.setattr("captchaai.client.time", SimpleNamespace(sleep=lambda seconds: between_calls()))
        clients.append(CaptchaAI(key, base_url=provider.url))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.mark.parametrize("integer_ids", [False, True])
def test_the_sdk_solves_every_type(provider, connect, integer_ids):
    provider.integer_ids = integer_ids
    sdk = connect()
    results = [
        sdk.recaptcha_v2("key", PAGE),
        sdk.recaptcha_v2("key", PAGE, invisible=True),
        sdk.recaptcha_v3("key", PAGE, action="contact"),
        sdk.turnstile("key", PAGE),
        sdk.normal(IMAGE),
    ]
    tasks = provider.tasks()
    assert [(result.task_id, result.solution) for result in results] == [(task.id, task.answer) for task in tasks]
    assert [task.type for task in tasks] == ["recaptcha_v2", "recaptcha_v2", "recaptcha_v3", "turnstile", "image"]
    assert tasks[1].parameters["invisible"] == "1"
    assert tasks[4].image == IMAGE


def test_the_sdk_polls_a_pending_task_until_it_ends(provider, connect):
    provider.solve_time = inf
    sdk = connect(between_calls=lambda: len(provider.polls()) == 2 and provider.finish())
    result = sdk.turnstile("key", PAGE)
    assert [poll.outcome for poll in provider.polls(result.task_id)] == ["CAPCHA_NOT_READY", "CAPCHA_NOT_READY", "OK"]


def test_the_sdk_waits_for_threads_that_someone_else_holds(provider, connect):
    provider.when_full = "ERROR_ZERO_BALANCE"
    provider.occupy(5)
    sdk = connect(between_calls=lambda: provider.occupy(0))
    assert sdk.threads_info() == {"threads": 5, "working_threads": 5}
    sdk.turnstile("key", PAGE)
    assert [submit.outcome for submit in provider.submits()] == ["ERROR_ZERO_BALANCE", "OK"]


def test_the_sdk_sees_a_wrong_key(connect):
    with pytest.raises(exceptions.InvalidKeyError, match="not found"):
        connect("0" * 32)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Unsolvable(), exceptions.UnsolvableError),
        (Code("ERROR_ZERO_BALANCE"), exceptions.NoThreadsError),
        (Code("ERROR_UPLOAD", bare=True), exceptions.ValidationError),
    ],
)
def test_the_sdk_reads_a_scripted_fault_as_meant(provider, connect, fault, error):
    provider.inject("submit", fault)
    with pytest.raises(error):
        connect().turnstile("key", PAGE)
