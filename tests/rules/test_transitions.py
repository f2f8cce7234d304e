"""Each event on each kind of record, and exactly what it changes."""

import re
from itertools import product
from pathlib import Path

import pytest

from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Retry
from captcha_pipeline.model.listener import Change
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.record import Awaits, Due, Moment
from captcha_pipeline.rules.transitions import IllegalTransition, answer, apply, when_overdue
from tests.rules.values import AT, NOON, SETTINGS, at, difference, record

REPLY = {"http_status": 200, "final_url": "u", "matched": "neither"}
NO_REPLY = dict.fromkeys(REPLY)
ERROR, DOUBT = on.AttemptFailed(Reason.PAGE_ERROR, "why"), on.Unconfirmed(Reason.POST_UNCONFIRMED, "why")
FOR_GOOD = on.FailedForGood(Reason.BAD_FORM, "why")
EVENTS = [
    *(on.Parked(Reason.PAUSED), on.Requeued(), on.TooLate(), on.Admitted("s2", 175), on.PostBegun()),
    *(on.StepAnswered(), on.Accepted(), on.Postponed(Reason.TARGET_BUSY), FOR_GOOD, ERROR, DOUBT, on.LeaseExpired()),
    *(on.Reopened(Reason.REOPENED), on.Cancelled(), on.Withdrawn(), on.FoundPosted(Reason.LOOKED_UP)),
    *(on.FoundNotPosted(), on.RetryOrdered(), on.Retried(), on.FoundBeforePost()),
]


def moved(state, reason, detail="", **columns):
    return {"state": state, "reason": reason, "detail": detail, "changed_at": NOON, **columns}


def retry(reason, due=30, **columns):
    return moved("waiting", reason, "why", awaits="retry", retry_at=at(30), due_at=at(due), **columns)


def parked(reason, detail="", due_at=None, **columns):
    return moved("waiting", reason, detail, awaits="turn", due_at=due_at, **columns)


def left_in_doubt(why):
    detail = f"a post may have been accepted, and no retry is left: {why}"
    return moved("unknown", "post_unconfirmed", detail, awaits=None, due_at=None)


BEFORE_POST, DURING_POST = "the worker was lost before the post", "the worker was lost during the post"
RETRYING = {"awaits": Awaits.RETRY, "retry_at": at(-1), "due_at": at(-1)}
CASES = {
    "parked until its not_after": (
        record(**RETRYING, not_after=at(9)),
        on.Parked(Reason.PAUSED, "why"),
        parked("paused", "why", at(9), retry_at=None),
    ),
    "requeued": (
        record(**RETRYING, not_after=at(9)),
        on.Requeued(),
        {"awaits": "turn", "retry_at": None, "due_at": at(9)},
    ),
    "too late": (record(), on.TooLate(), moved("cancelled", "not_after", awaits=None)),
    "too late, in doubt": (record(in_doubt=True), on.TooLate(), left_in_doubt("not_after has passed")),
    "admitted": (
        record(attempts=1, fence=4),
        on.Admitted("s2", 175),
        moved("solving", "admitted", awaits=None, attempts=2, fence=5, slot_id="s2", due_at=at(175)),
    ),
    "the post keeps the lease": (record("solving"), on.PostBegun(), moved("posting", "solved")),
    "a step keeps the lease": (record("posting"), on.StepAnswered(), moved("solving", "next_step")),
    "accepted": (record("posting"), on.Accepted("but"), moved("succeeded", "accepted", "but", due_at=None)),
    "accepted late": (record("unknown", in_doubt=True), on.Accepted(), moved("succeeded", "accepted", in_doubt=False)),
    "waiting is free": (record("solving"), on.Postponed(Reason.PAUSED, "why"), parked("paused", "why", attempts=0)),
    "failed with no message": (record("solving"), FOR_GOOD, moved("failed", "bad_form", "why", due_at=NOON)),
    "failed with one": (record("solving", carrier="m"), FOR_GOOD, moved("failed", "bad_form", "why", due_at=at(180))),
    "a doubtful job never fails": (record("solving", in_doubt=True), FOR_GOOD, left_in_doubt("why")),
    "retried": (record("solving", attempts=2), ERROR, retry("page_error")),
    "retried by its message": (record("solving", carrier="m"), ERROR, retry("page_error", due=210)),
    "out of attempts": (record("solving", attempts=3), ERROR, moved("failed", "page_error", "why", due_at=NOON)),
    "a probe is free, and goes to the back": (
        record("solving", attempts=3, rank=1),
        on.AttemptFailed(Reason.PAGE_ERROR, "why", is_probe=True),
        retry("page_error", attempts=2, rank=2),
    ),
    "a check has one attempt and no dead letter": (
        record("solving", check_name="c"),
        ERROR,
        moved("failed", "page_error", "why", due_at=None),
    ),
    "a check is no free probe": (
        record("solving", check_name="c"),
        on.AttemptFailed(Reason.UNSOLVABLE, "why", is_probe=True),
        moved("failed", "unsolvable", "why", due_at=None),
    ),
    "a check does not wait for a busy site": (
        record("solving", check_name="c"),
        on.Postponed(Reason.TARGET_BUSY, "why"),
        moved("failed", "target_busy", "why", due_at=None),
    ),
    "a check waits for anything else": (
        record("solving", check_name="c"),
        on.Postponed(Reason.PROVIDER_BUSY, "why"),
        parked("provider_busy", "why", attempts=0),
    ),
    "unconfirmed": (record("posting"), DOUBT, moved("unknown", "post_unconfirmed", "why", in_doubt=True, due_at=None)),
    "unconfirmed, at a target that is gone": (
        record("posting", target="gone"),
        DOUBT,
        moved("unknown", "post_unconfirmed", "why", in_doubt=True, due_at=None),
    ),
    "unconfirmed, deduplicated": (record("posting", target="b"), DOUBT, retry("post_unconfirmed", in_doubt=True)),
    "unconfirmed, deduplicated, last attempt": (
        record("posting", target="b", attempts=3),
        DOUBT,
        left_in_doubt("why") | {"in_doubt": True},
    ),
    "unconfirmed check": (
        record("posting", target="b", check_name="c"),
        DOUBT,
        moved("unknown", "post_unconfirmed", "why", in_doubt=True, due_at=None),
    ),
    "lost before the post": (record("solving"), on.LeaseExpired(), parked("worker_lost", BEFORE_POST)),
    "lost for the last time": (
        record("solving", attempts=3),
        on.LeaseExpired(),
        moved("failed", "worker_lost", BEFORE_POST, due_at=NOON),
    ),
    "lost on standby": (
        record("solving", attempts=3),
        on.LeaseExpired(was_standing_by=True),
        parked("deferred", "the worker was lost before the job had a slot", attempts=2),
    ),
    "lost during a post, even on standby": (
        record("posting"),
        on.LeaseExpired(was_standing_by=True),
        moved("unknown", "worker_lost", DURING_POST, in_doubt=True, due_at=None),
    ),
    "lost during a deduplicated post": (
        record("posting", target="b"),
        on.LeaseExpired(),
        parked("worker_lost", DURING_POST, in_doubt=True),
    ),
    "reopened": (
        record("failed", attempts=3, rank=2, **REPLY),
        on.Reopened(Reason.CORRECTED),
        parked("corrected", attempts=0, rank=0, opened_at=NOON, **NO_REPLY),
    ),
    "cancelled": (record("solving"), on.Cancelled(), moved("cancelled", "cancelled", due_at=None)),
    "cancelled, in doubt": (
        record(in_doubt=True),
        on.Cancelled(),
        moved("cancelled", "cancelled", "an earlier post may have been accepted", awaits=None),
    ),
    "withdrawn": (
        record(),
        on.Withdrawn(),
        moved("failed", "replaced", "its content was changed before it was posted", awaits=None, due_at=NOON),
    ),
    "found": (
        record("unknown", in_doubt=True, carrier="m"),
        on.FoundPosted(Reason.LOOKED_UP),
        moved("succeeded", "looked_up", in_doubt=False, carrier=None),
    ),
    "not found": (
        record("unknown", in_doubt=True, carrier="m"),
        on.FoundNotPosted(),
        moved("failed", "resolved_not_posted", "a person found that the target lacks it", due_at=NOON)
        | {"in_doubt": False, "doubt_waived": True, "carrier": None},
    ),
    "ordered again": (
        record("unknown", in_doubt=True, carrier="m"),
        on.RetryOrdered(),
        parked("resolved_retry", attempts=0, in_doubt=False, doubt_waived=True, carrier=None, opened_at=NOON),
    ),
}


@pytest.mark.parametrize(("before", "event", "expected"), CASES.values(), ids=CASES)
def test_an_event_changes_exactly_this(before, event, expected):
    after = apply(before, event, AT)
    assert difference(before, after) == {key: value for key, value in expected.items() if vars(before)[key] != value}
    written = Change("j", after.state, after.reason, after.detail, after.attempts, after.type, after.target)
    assert after.changes == ((written,) if "state" in expected else ())


def test_each_change_is_kept_for_the_history():
    after = apply(apply(record("solving"), on.PostBegun(), AT), on.Accepted(), AT)
    assert [change.state for change in after.changes] == ["posting", "succeeded"]


def test_chance_adds_up_to_a_quarter_to_a_retrys_delay():
    assert apply(record("solving"), ERROR, Moment(NOON, SETTINGS, chance=1)).retry_at == at(37.5)


def test_the_table_lists_exactly_the_transitions_that_can_happen():
    reached = {type(event): {} for event in EVENTS}
    kinds = [{}, {"attempts": 3}, {"attempts": 3, "in_doubt": True}, {"check_name": "c"}]
    for event, state, target, kind in product(EVENTS, State, "ab", kinds):
        before = record(state, target=target, **kind)
        if state in on.TRANSITIONS[type(event)]:
            reached[type(event)].setdefault(state, set()).add(apply(before, event, AT).state)
        else:
            with pytest.raises(IllegalTransition, match=f"^{type(event).__name__} cannot take a job from {state} to"):
                apply(before, event, AT)
    assert reached == on.TRANSITIONS


def test_the_manuals_diagram_has_the_tables_transitions():
    page = (Path(__file__).parents[2] / "docs/explanation/architecture.md").read_text()
    drawn = set(re.findall(r"^ +(\w+) --> (\w+)", page.partition("stateDiagram")[2].partition("```")[0], re.MULTILINE))
    assert drawn == {(old, new) for row in on.TRANSITIONS.values() for old in row for new in row[old] if new != old}


@pytest.mark.parametrize(
    ("before", "due", "event"),
    [
        (record("solving"), Due.RESULT, on.LeaseExpired()),
        (record("posting", not_after=NOON), Due.RESULT, on.LeaseExpired()),
        (record(**RETRYING), Due.RETRY_MESSAGE, on.Requeued()),
        (record(awaits=Awaits.WAKE, due_at=NOON, not_after=at(1)), Due.WAKE, on.Requeued()),
        (record(awaits=Awaits.WAKE, due_at=NOON, not_after=NOON), Due.WAKE, on.TooLate()),
        (record(due_at=NOON, not_after=NOON), Due.START, on.TooLate()),
        (record("failed", due_at=NOON), Due.DEAD_LETTER, None),
    ],
)
def test_what_a_job_is_due_for_decides_what_the_sweeper_does(before, due, event):
    assert (before.due, when_overdue(before, NOON)) == (due, event)


def test_a_lease_that_ends_on_standby_is_told_apart():
    assert when_overdue(record("solving"), NOON, was_standing_by=True) == on.LeaseExpired(was_standing_by=True)


@pytest.mark.parametrize(("due_at", "overdue"), [(None, False), (at(1), False), (NOON, True)])
def test_a_job_is_overdue_from_its_due_time_on(due_at, overdue):
    assert (record(due_at=due_at).is_overdue(NOON), record(due_at=due_at).due is None) == (overdue, due_at is None)


@pytest.mark.parametrize(
    ("state", "fence", "slot", "may_write", "may_succeed"),
    [
        ("solving", 1, "s1", True, False),
        ("posting", 1, "s1", True, True),
        ("posting", 0, "s1", False, False),
        ("posting", 1, "after a restore", False, True),
        ("unknown", 1, "s1", False, True),
        ("unknown", 0, "s1", False, False),
        ("cancelled", 1, "s1", False, False),
    ],
)
def test_only_the_leases_holder_writes(state, fence, slot, may_write, may_succeed):
    job = record(state, in_doubt=state == "unknown")
    assert (job.is_leased_to(fence, slot), job.takes_success_from(fence)) == (may_write, may_succeed)


WAITS = {"awaits": Awaits.RETRY, "retry_at": at(30), "due_at": at(210), "carrier": "m"}


@pytest.mark.parametrize(
    ("before", "delivery", "outcome", "changed"),
    [
        (record("failed", carrier="m", due_at=NOON), None, Done(), {}),
        (record("failed", carrier="m", due_at=NOON), Delivery("m", ""), DeadLetter(), {"due_at": None}),
        (record("failed", carrier="m", due_at=NOON), Delivery("other", ""), Done(), {}),
        (record("failed", carrier="m", check_name="c"), Delivery("m", ""), Done(), {"carrier": None}),
        (record("succeeded", carrier="m"), Delivery("m", "", is_first=True), Done(), {"carrier": None}),
        (record(carrier="m", due_at=at(9)), Delivery("m", ""), Done(), {"carrier": None}),
        (record(**WAITS), Delivery("m", ""), Retry(30), {}),
        (record(**WAITS), Delivery("other", ""), Done(), {}),
        (record(**WAITS), Delivery("m", "", can_wait=False), Done(), {"carrier": None, "due_at": at(30)}),
        (record("solving", carrier="m"), Delivery("other", ""), Retry(100), {}),
        (record("solving", carrier="m", due_at=at(-5)), Delivery("m", ""), Retry(0), {}),
        (record("solving", carrier="m"), Delivery("m", "", can_wait=False), Done(), {"carrier": None}),
        (record("solving", carrier="m"), Delivery("m", "", can_wait=False, is_first=True), Done(), {}),
    ],
)
def test_what_becomes_of_a_message(before, delivery, outcome, changed):
    after, answered = answer(before, delivery, NOON)
    assert (answered, difference(before, after)) == (outcome, changed)
