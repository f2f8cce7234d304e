"""A form that shows an earlier job's entries files none of them."""

from contextlib import nullcontext

import pytest

from captcha_pipeline.model.failures import Hold, Permanent, Wait
from captcha_pipeline.store.sign_ins import StoredLedger
from tests.forms.site import reply, soon

CONTROLS = {
    "text": (lambda last: f'<input name=note value="{last}">', "call me", [""]),
    "textarea": (lambda last: f"<textarea name=note>{last}</textarea>", "call me", [""]),
    "reformatted": (lambda last: f'<input name=note value="{last and "1,200.00"}">', "1200", [""]),
    "select": (lambda last: f"<select name=note><option>a<option {'selected' * (last == 'b')}>b</select>", "b", ["a"]),
    "ticked": (lambda last: f"<input type=checkbox name=note {last and 'checked'}>", True, []),
    "unticked": (
        lambda last: (
            f"<input type=hidden name=note value=0><input type=checkbox name=note {'checked' * (last != '0')}>"
        ),
        "no",
        ["0", "on"],
    ),
}


def remember(portal, control, *, by_session=True):
    def form(handler):
        posts = [
            post for post in portal.filings if not by_session or post.headers["Cookie"] == handler.headers["Cookie"]
        ]
        last = dict(posts[-1].fields).get("note", "") if posts else ""
        return f"<form method=post action=/send><input name=ref>{control(last)}</form>"

    return form


def sent(portal, name):
    return [[value for key, value in post.fields if key == name] for post in portal.filings]


@pytest.mark.parametrize(("control", "given", "untouched"), CONTROLS.values(), ids=CONTROLS)
def test_a_sessions_last_entry_is_not_filed_for_the_next_job(portal, control, given, untouched):
    portal.form = remember(portal, control)
    for fields in ({"note": given}, {}, {}):
        portal.file(ref="R", **fields)
    assert (sent(portal, "note")[1:], portal.sign_ins) == ([untouched] * 2, 2)


def test_an_entry_that_comes_back_under_another_name_is_not_filed_either(portal):
    portal.form = remember(portal, lambda last: f'<input name=note><input type=hidden name=copy value="{last}">')
    for note in ("call me", "write"):
        portal.file(note=note)
    assert sent(portal, "copy") == [[""], [""]]


def test_the_forms_own_values_are_sent_as_they_change_and_cost_no_sign_in(portal):
    portal.form = lambda _: (
        f"<form method=post action=/send><input name=note><input name=number value={len(portal.filings)}>"
        f"<input type=hidden name=csrf value=c{len(portal.site.requests)}></form>"
    )
    for fields in ({"note": "1"}, {}, {"note": "call me"}):
        portal.file(**fields)
    assert (sent(portal, "number"), portal.sign_ins) == ([["0"], ["1"], ["2"]], 1)


def test_an_entry_that_the_account_keeps_stops_the_job_until_it_gives_that_field(portal):
    portal.form = remember(portal, CONTROLS["text"][0], by_session=False)
    portal.file(note="call me")
    with pytest.raises(Permanent, match="keeps an earlier job's entry in note"):
        portal.file(ref="R")
    portal.file(ref="R", note="")
    assert sent(portal, "note") == [["call me"], [""]]


@pytest.mark.parametrize(("control", "given", "_"), CONTROLS.values(), ids=CONTROLS)
def test_an_entry_that_the_account_keeps_is_known_to_the_next_process(portal, make_rig, control, given, _):
    portal.form = remember(portal, control, by_session=False)
    store = make_rig().pipeline.store
    portal.declare(ledger=StoredLedger(store))
    portal.file(note=given)
    portal.declare(ledger=StoredLedger(store))
    with pytest.raises(Permanent, match="keeps an earlier job's entry in note"):
        portal.file(ref="R")
    assert len(portal.filings) == 1
    assert "call" not in str(store.run(soon(), lambda tx: tx.fetch("SELECT * FROM captcha_form_entries")))


def test_a_refused_job_does_not_hide_the_entry_before_it(portal):
    portal.form = lambda _: (
        f"<form method=post action=/send><input name=note value={'b' if portal.filings else 'a'}></form>"
    )
    for note in ("b", "refused"):
        portal.file(note=note)
    with pytest.raises(Permanent, match="keeps an earlier job's entry in note"):
        portal.file()


def test_a_later_step_that_remembers_starts_the_job_over_in_a_new_session(portal):
    second = remember(portal, lambda last: f'<input type=hidden name=first value=kept><input name=note value="{last}">')
    portal.form = lambda _: "<form method=post action=/next><input name=first></form>"
    portal.site.routes["/next"] = lambda handler: reply(f"Please review{second(handler)}")(handler)
    portal.declare(next_step={"text": "Please review"})
    portal.file(first="kept", note="call me")
    with pytest.raises(Wait, match="starts over"):
        portal.file(first="kept")
    for fields in ({}, {"note": "write"}, {}):
        portal.file(first="kept", **fields)
    assert sent(portal, "note") == [["call me"], [""], ["write"], [""]]


SECOND = "<form method=post action=/send><input name=note>{}</form>"


@pytest.mark.parametrize(
    ("rule", "page", "is_a_draft"),
    [
        ({"text": "Please review"}, "<h1>Please review</h1>" + SECOND.format(""), True),
        (
            {"text": "Please review"},
            "<p>Please review<form method=post action=/send><button>File</button></form>",
            True,
        ),
        ({"text": "Step"}, "<p>Step 2 of 3" + SECOND.format(""), True),
        ({"selector": "[name=step]"}, SECOND.format("<input type=hidden name=step value=2>"), True),
        ({"selector": "[name=step]"}, SECOND.format("<input type=hidden name=step value=1>"), False),
        ({"text": "Step"}, "<p>Step 1 of 3" + SECOND.format(""), False),
        ({"text": "Review"}, "<ol><li>1 Details<li>2 Review</ol>" + SECOND.format(""), False),
        ({"text": "Review"}, "<h2 hidden>Review</h2>" + SECOND.format(""), False),
    ],
    ids=range(8),
)
def test_a_draft_that_the_portal_reopens_is_not_finished_for_another_job(portal, rule, page, is_a_draft):
    portal.form = lambda _: page
    portal.declare(next_step=rule)
    with pytest.raises(Hold, match="unfinished draft") if is_a_draft else nullcontext():
        portal.file(reference="R-2", note="mine")
    assert len(portal.filings) == (0 if is_a_draft else 1)
