import json
from base64 import b64encode
from math import inf

import pytest

from captcha_pipeline_testing.simulators import KeepPending, SimulatedProvider, Unsolvable
from tests.simulators.client import PAGE, call, poll, session, submit


@pytest.mark.parametrize("encoding", ["params", "data", "files"])
def test_a_submit_may_be_a_get_urlencoded_or_multipart(provider, encoding):
    values = {"key": provider.key, "json": "1", "method": "turnstile", "sitekey": "é &\r\n", "pageurl": PAGE}
    sent = {name: (None, value) for name, value in values.items()} if encoding == "files" else values
    reply = session().request("GET" if encoding == "params" else "POST", f"{provider.url}/in.php", **{encoding: sent})
    [task] = provider.tasks()
    assert reply.json() == {"status": 1, "request": task.id}
    assert task.parameters | {"key": provider.key} == values


def test_ids_have_a_leading_zero_or_are_json_integers(provider):
    assert json.loads(submit(provider, json=1))["request"] == "01001"
    provider.integer_ids = True
    assert json.loads(submit(provider, json=1))["request"] == 1002


@pytest.mark.parametrize(
    ("parameters", "code"),
    [
        ({"key": "short"}, "ERROR_WRONG_USER_KEY"),
        ({"key": "0" * 32}, "ERROR_KEY_DOES_NOT_EXIST"),
        ({"method": "guess"}, "ERROR_BAD_PARAMETERS"),
        ({"method": "hcaptcha"}, "ERROR_SERVER_ERROR"),
        ({"method": "turnstile", "sitekey": None}, "ERROR_BAD_PARAMETERS"),
        ({"googlekey": None}, "ERROR_GOOGLEKEY"),
        ({"pageurl": None}, "ERROR_PAGEURL"),
        ({"method": "base64", "body": "not base64"}, "ERROR_UPLOAD"),
        ({"method": "base64", "body": b64encode(b"GIF89a")}, "ERROR_ZERO_CAPTCHA_FILESIZE"),
        ({"method": "base64", "body": b64encode(b"GIF89a" * 20_000)}, "ERROR_TOO_BIG_CAPTCHA_FILESIZE"),
        ({"method": "base64", "body": b64encode(b"<svg>" * 400)}, "ERROR_IMAGE_TYPE_NOT_SUPPORTED"),
    ],
)
def test_a_flawed_submit_is_recorded_and_buys_nothing(provider, parameters, code):
    assert submit(provider, **parameters) == code
    assert [request.outcome for request in provider.submits()] == [code]
    assert provider.tasks() == []


def test_a_result_can_be_read_twice_unless_that_is_switched_off(provider):
    task_id = submit(provider)
    assert poll(provider, task_id) == poll(provider, task_id) == provider.tasks()[0].answer
    provider.read_once = True
    task_id = submit(provider)
    assert [poll(provider, task_id), poll(provider, task_id)] == [provider.tasks()[1].answer, "ERROR_WRONG_CAPTCHA_ID"]


def test_silently_queued_tasks_count_toward_the_peak_and_start_in_turn():
    with SimulatedProvider(threads=10, weights={"recaptcha_v2": 10}, solve_time={"recaptcha_v2": inf}) as provider:
        submit(provider)
        light = submit(provider, method="turnstile")
        assert poll(provider, light) == "CAPCHA_NOT_READY"
        assert json.loads(call(provider, "res.php", action="threadsinfo")) == {"threads": "10", "working_threads": 10}
        first, second = provider.tasks()
        provider.finish(first)
        assert poll(provider, light) == second.answer
        assert second.started_at == first.ends_at
    assert (provider.peak_weight, provider.peak_tasks("turnstile")) == (11, 1)


@pytest.mark.parametrize("code", ["ERROR_ZERO_BALANCE", "ERROR_NO_SLOT_AVAILABLE"])
def test_a_full_plan_can_turn_a_submit_away(code):
    with SimulatedProvider(threads=2, when_full=code, solve_time=inf) as provider:
        provider.occupy(1)
        assert [submit(provider), submit(provider)] == ["01001", code]
        provider.finish()
        assert submit(provider) == "01002"
    assert (provider.peak_weight, provider.turned_away) == (1, 1)


def test_a_task_frees_its_thread_on_time_without_being_polled(provider):
    provider.solve_time = 0.02
    submit(provider)
    provider.wait_for(lambda: not provider.live_tasks())
    submit(provider)
    task = provider.tasks()[0]
    assert task.ends_at == task.accepted_at + 0.02
    assert provider.peak_weight == 1


def test_solve_times_follow_the_seed():
    def draws(seed):
        with SimulatedProvider(seed=seed, solve_time=lambda random: random.uniform(1, 2)) as provider:
            submit(provider)
            submit(provider)
        return [task.solve_time for task in provider.tasks()]

    assert draws(1) == draws(1) != draws(2)


def test_one_task_can_be_kept_pending_and_ended_unsolved_at_a_poll(provider):
    provider.inject("submit", KeepPending())
    kept, other = submit(provider), submit(provider)
    assert [poll(provider, kept), poll(provider, other)] == ["CAPCHA_NOT_READY", provider.tasks()[1].answer]
    provider.inject("poll", Unsolvable())
    assert poll(provider, kept) == "ERROR_CAPTCHA_UNSOLVABLE"
    assert provider.live_tasks() == []
