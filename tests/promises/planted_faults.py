"""`make test-faults`: the model-based test must fail for each fault that is planted in the source here."""

import inspect
import sys
import textwrap

import pytest

from captcha_pipeline.rules import admission, arrival, transitions
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import attempts, backlog, slots, upkeep
from tests.promises.test_state_machine import EXAMPLES, explore

FAULTS = {
    "fencing: any worker may write": (Record.is_leased_to, " and (self.fence, self.slot_id) == (fence, slot_id)", ""),
    "fencing: a job that has moved on takes a late failure": (Record.is_leased_to, "self.is_leased and ", ""),
    "leases: a post after the lease": (attempts._leased, " or record.is_overdue(tx.clock)", ""),
    "leases: a message ends a live lease": (arrival.receive, " and record.is_overdue(at.now)", ""),
    "leases: the sweeper ends a live lease": (upkeep.handle_overdue, "<= statement_timestamp()", "IS NOT NULL"),
    "leases: a lost post is retried": (transitions._expire_lease, "record.state is State.POSTING", "False"),
    "wakes: a stale one counts": (arrival.receive, "wake != record.generation or ", ""),
    "wakes: the generation stays": (backlog.wake, "generation + 1", "generation"),
    "wakes: a lost one is never replaced": (backlog.wake, "clock_timestamp() + %s", "clock_timestamp() + 999 * %s"),
    "wakes: none for a failed job": (upkeep.handle_overdue, "backlog.wake(tx, failed)", "pass"),
    "slots: freed while the task runs": (slots.release, "if slot.may_be_running", "if False"),
    "slots: they end with the lease": (slots.begin_submit, "timing.task_lifetime", "185"),
    "slots: standby submits at once": (slots.begin_submit, "provider.threads", "99"),
    "slots: one too many": (admission.reason_to_wait, "> settings.provider.threads", "> settings.provider.threads + 1"),
}


@pytest.mark.parametrize(("function", "right", "wrong"), FAULTS.values(), ids=FAULTS)
def test_the_model_catches(make_stage, monkeypatch, function, right, wrong):
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(right) == 1
    planted = {}
    exec(source.replace(right, wrong), vars(sys.modules[function.__module__]), planted)
    monkeypatch.setattr(function, "__code__", planted[function.__name__].__code__)
    with pytest.raises((AssertionError, transitions.IllegalTransition, ExceptionGroup)) as caught:
        explore(make_stage, EXAMPLES)
    print(repr(caught.value)[:200])
