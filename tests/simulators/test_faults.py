import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from captcha_pipeline_testing.simulators import Delay, Drip, Empty, Hang, Hold, Refuse, Reset, SimulatedSite, Status
from tests.simulators.client import session, submit


def status(site, path="/turnstile"):
    return session().get(site.url + path, timeout=10).status_code


def ask_for_a_page(site):
    connection = socket.create_connection(("127.0.0.1", site.port), timeout=10)
    connection.sendall(b"GET /turnstile HTTP/1.1\r\n\r\n")
    return connection


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(("fault", "symptom"), [(Reset, "reset by peer"), (Empty, "without response"), (Hang, "timed")])
def test_a_fault_acts_instead_of_the_work_or_after_it(site, visit, fault, symptom, after):
    site.inject("post", fault(after=after))
    with pytest.raises(requests.RequestException, match=symptom):
        visit().post(timeout=0.05 if fault is Hang else 10)
    site.wait_for(lambda: [post.accepted for post in site.posts()] == [after])


def test_a_submit_can_buy_a_task_and_lose_its_reply(provider):
    provider.inject("submit", Status(502, after=True))
    assert "<html>" in submit(provider)
    assert len(provider.tasks()) == 1


def test_a_scripted_refusal_accepts_nothing(site, visit):
    site.inject("post", Refuse())
    assert "errorlist" in visit().post().text
    assert site.accepted() == []


def test_scripts_run_in_order_for_their_count_or_until_cleared(site):
    site.inject("page", Status(500), times=2)
    lasting = site.inject("page", Status(503), times=None)
    assert [status(site) for _ in range(4)] == [500, 500, 503, 503]
    site.clear(lasting)
    assert (status(site), lasting.hits) == (200, 2)


@pytest.mark.parametrize("only", [{"type": "image"}, {"path": "/shop/image"}, {"job_id": "a"}])
def test_a_script_meets_only_matching_requests(site, only):
    site.inject("page", Status(500), **only)
    assert [status(site, "/turnstile?job=b"), status(site, "/shop/image?job=a")] == [200, 500]


def test_a_callable_chooses_for_each_request(site):
    choices = iter([None, Status(502), None])
    site.inject("page", lambda request: next(choices), times=None)
    assert [status(site) for _ in range(3)] == [200, 502, 200]


def test_a_misspelt_endpoint_is_refused(site):
    with pytest.raises(ValueError, match="page, image, post"):
        site.inject("submit", Reset())


@pytest.mark.parametrize(("after", "then", "reply"), [(False, None, 200), (True, None, 200), (True, Status(502), 502)])
def test_a_held_post_waits_for_its_release_and_is_accepted_once(site, visit, after, then, reply):
    hold = site.hold("post", after=after, then=then)
    with ThreadPoolExecutor() as pool:
        posting = pool.submit(visit().post)
        assert hold.wait().accepted is after
        assert status(site) == 200
        assert not posting.done()
        hold.release()
        assert posting.result().status_code == reply
    assert [post.outcome for post in site.posts()] == ["accepted"]


def test_closing_ends_every_stuck_request_and_leaves_no_thread(provider):
    before = set(threading.enumerate())
    faults = [Hang(), Hold(Hold()), Drip("headers"), Drip("body"), Delay(600)]
    with SimulatedSite(provider) as site:
        for fault in faults:
            site.inject("page", fault)
        connections = [ask_for_a_page(site) for _ in faults]
        site.wait_for(lambda: len(site.requests()) == len(faults))
    assert set(threading.enumerate()) <= before
    assert [request.outcome for request in site.requests()] == [""] * len(faults)
    for connection in connections:
        with connection, connection.makefile("rb") as stream:
            assert b"<form" not in stream.read()


def test_an_outage_refuses_connections_and_ends_on_the_same_port(site):
    site.stop_listening()
    with pytest.raises(ConnectionRefusedError):
        ask_for_a_page(site)
    site.listen()
    assert status(site) == 200
    assert len(site.requests()) == 1


def test_latency_delays_the_reply(site):
    site.latency = 0.03
    status(site)
    assert time.monotonic() - site.requests()[0].at >= 0.03


def test_a_wait_that_is_never_met_fails(site):
    with pytest.raises(TimeoutError):
        site.wait_for(site.posts, timeout=0.01)
    with pytest.raises(TimeoutError, match="0 of 1"):
        site.hold("post").wait(timeout=0.01)
