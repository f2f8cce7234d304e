"""A form in steps, from a queue message to the filing."""

import time
from hashlib import sha256

import pytest

from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline.store.sign_ins import StoredLedger
from captcha_pipeline_testing.simulators import Reset, Status
from tests.portals.portal import USER, Filing

CONTENT = bytes(range(256)) * 4 + b"\r\n--\n"


@pytest.fixture
def with_files(tmp_path):
    for name in ("a.pdf", "b.pdf", "notes.txt"):
        (tmp_path / name).write_bytes(CONTENT + name.encode())

    def give_a_folder(rig):
        rig.pipeline.visits = Visits(rig.settings, StoredLedger(rig.pipeline.store), files=Folder(tmp_path))
        return rig

    return give_a_folder


def posts(portal):
    return len(portal.requests("step")) + len(portal.posts())


@pytest.mark.parametrize("widget_at", [0, 1, 2, 3])
def test_each_step_gets_its_own_fields_and_files_and_one_solve_serves_all(make_portal_rig, with_files, widget_at):
    rig = with_files(make_portal_rig({"widget_at": widget_at}))
    fields = {"reference": "R-1", "Note 2": "second", "note3": "third"}
    rig.deliver(rig.site.job("a", fields=fields, files={"Report": ["a.pdf", "b.pdf"]}))

    files = [(name, sha256(CONTENT + name.encode()).hexdigest()) for name in ("a.pdf", "b.pdf")]
    filed = {"reference": "R-1", "note2": "second", "note3": "third"}
    assert rig.site.filings() == [Filing("a", USER, filed, {"report": files}, steps_done=3)]
    assert (rig.job("a").state, rig.job("a").attempts, len(rig.provider.tasks())) == ("succeeded", 1, min(widget_at, 1))
    steps = [*rig.site.requests("step"), *rig.site.posts()]
    assert [number for number, step in enumerate(steps, 1) if "reference" in step.fields] == [1]
    assert len({step.headers["Idempotency-Key"] for step in steps}) == 3


def test_a_key_that_no_step_took_is_named_and_stops_the_next_job_that_has_it(make_portal_rig):
    rig = make_portal_rig()
    rig.deliver(rig.site.job("a", fields={"reference": "R-1", "Note 9": "lost"}))
    assert rig.job("a").detail.endswith("not sent, since no step had such a control: fields.Note 9")
    rig.deliver(rig.site.job("b", fields={"reference": "R-2", "Note 9": "lost"}))
    rig.deliver(rig.site.job("c", fields={"reference": "R-3"}))
    assert (rig.job("b").reason, [filing.job_id for filing in rig.site.filings()]) == ("bad_field", ["a", "c"])


@pytest.mark.parametrize("file", ["missing.pdf", "notes.txt", {"path": "a.pdf", "sha256": "0" * 64}, "../a.pdf"])
def test_a_bad_file_costs_no_solve_and_no_post(make_portal_rig, with_files, file):
    rig = with_files(make_portal_rig({"widget_at": 1}))
    rig.deliver(rig.site.job("a", files={"report": file}))
    assert (rig.job("a").state, rig.job("a").reason) == ("failed", "bad_file")
    assert (rig.provider.tasks(), posts(rig.site)) == ([], 0)


@pytest.mark.parametrize(("steps", "end"), [(5, "succeeded"), (6, "unknown")])
def test_a_form_may_have_five_steps(make_portal_rig, steps, end):
    rig = make_portal_rig({"steps": steps})
    rig.deliver(rig.site.job("a"))
    assert (rig.job("a").state, posts(rig.site)) == (end, 5)


@pytest.mark.parametrize("endpoint", ["step", "post"])
def test_any_step_without_an_answer_may_have_filed_and_is_not_repeated(make_portal_stage, endpoint):
    stage = make_portal_stage()
    stage.site.inject(endpoint, Reset(after=True))
    stage.run(stage.site.job("a"))
    assert (stage.state(), len(stage.site.requests(endpoint))) == ("unknown", 1)


def test_a_refusal_at_the_last_step_starts_over_from_the_first(make_portal_stage):
    stage = make_portal_stage()
    stage.site.inject("post", Status(200, "Not accepted"))
    stage.run(stage.site.job("a"))
    assert (stage.state(), posts(stage.site), len(stage.site.filings())) == ("succeeded", 6, 1)


@pytest.mark.parametrize(
    ("failure", "expected"), [({"redirect": "/login"}, ("succeeded", 1)), ({"text": "Not accepted"}, ("unknown", 0))]
)
def test_a_session_that_ends_during_the_solve_is_retried_only_on_the_targets_word(make_portal_stage, failure, expected):
    stage = make_portal_stage(target={"failure": failure})
    stage.provider.inject("submit", lambda _: None if stage.provider.tasks() else stage.site.end_sessions(), None)
    stage.run(stage.site.job("a"))
    assert (stage.state(), len(stage.site.filings())) == expected


@pytest.mark.parametrize(("seconds_each", "expected"), [(35, ("accepted", 5)), (39, ("out_of_time", 4))])
def test_with_the_default_timings_no_post_starts_that_cannot_end_in_time(
    make_portal_rig, monkeypatch, seconds_each, expected
):
    """An attempt has 168 s, so a post may start until 153 s. The clock skips ahead after each step."""
    defaults = {"solve_deadline": 120, "http_timeout": 15, "visibility_timeout": 180, "task_lifetime": 300}
    rig = make_portal_rig({"steps": 5, "widget_at": 1}, timing=defaults)
    monotonic = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds_each * rig.reasons("a").count("next_step"))
    rig.deliver(rig.site.job("a"))
    assert (rig.job("a").reason, posts(rig.site)) == expected
