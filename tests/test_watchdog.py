import socket
from contextlib import ExitStack

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.http.watchdog import Watchdog


@pytest.fixture
def pair():
    with ExitStack() as stack:

        def make():
            ours, theirs = map(stack.enter_context, socket.socketpair())
            theirs.settimeout(30)
            return ours, theirs

        yield make


def test_an_earlier_deadline_is_kept_though_a_later_one_came_first(pair):
    watchdog, (patient, patient_peer) = Watchdog(), pair()
    watchdog.watch(patient, Deadline.after(3600))
    for _ in range(3):  # from the second on, the thread is surely asleep until the later deadline
        hasty, peer = pair()
        watchdog.watch(hasty, Deadline.after(0.01))
        assert peer.recv(1) == b""
        assert not watchdog.release(hasty)

    assert watchdog.release(patient)
    patient.sendall(b"x")
    assert patient_peer.recv(1) == b"x"


def test_a_released_socket_outlives_its_deadline(pair):
    watchdog, (released, released_peer), (later, later_peer) = Watchdog(), pair(), pair()
    with watchdog._changed:  # so that a slow machine cannot cut it first
        watchdog.watch(released, Deadline.after(0))
        assert watchdog.release(released)
    watchdog.watch(later, Deadline.after(0.01))

    assert later_peer.recv(1) == b""
    released.sendall(b"x")
    assert released_peer.recv(1) == b"x"
