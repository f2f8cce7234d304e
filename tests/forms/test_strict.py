"""With `strict`, what a browser would not post costs no solve."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from tests.forms.site import LENIENT, Site, form, running, soon

STRICT = {"strict": True}
RADIOS = "<input type=radio name=a value=1 required><input type=radio name=a value=2>"
RAILS_BOX = "<input type=hidden name=a value=0><input type=checkbox name=a value=1 required>"
SELECT = "<select name=a required><option value=''>Pick<option>One<option disabled>Two</select>"


@pytest.fixture(scope="module")
def site():
    with running(Site()) as server:
        yield server


@pytest.mark.parametrize(
    ("control", "good", "bad", "cause"),
    [
        ("<input name=a required>", "x", "", "is required"),
        ("<textarea name=a aria-required=true></textarea>", "x\ny", None, "is required"),
        (RADIOS, "2", None, "is required"),
        (RADIOS, "1", "3", "not one of its choices"),
        (RADIOS, "1", ["1", "2"], "takes one"),
        (RAILS_BOX, "yes", "no", "is required"),
        (RAILS_BOX, True, "perhaps", "Give yes or no"),
        (SELECT, "one", "", "is required"),
        (SELECT, "One", "Two", r"choices \(One\)"),
        ("<input name=a>", "x", "x\ny", "line break"),
        ("<input name=a>", ["x"], ["x", "y"], "gives 2 values"),
        ("<input name=a type=email>", "o'hara+1@bücher.test", "ada.example.test", "e-mail address"),
        ("<input name=a type=email>", " a@b ", "a@b.test, c@d.test", "e-mail address"),
        ("<input name=a type=email multiple>", "a@b.test, c@d.test", "a@b.test, c@", "e-mail address"),
        ("<input name=a type=url>", "https://b.test/x", "www.b.test", "full URL"),
        ("<input name=a type=date>", "2028-02-29", "2027-02-29", "a date, written as"),
        ("<input name=a type=date min=2027-01-01>", "2027-01-01", "2026-12-31", "2027-01-01 or later"),
        ("<input name=a type=month max=2027-06>", "2027-06", "2027-07", "2027-06 or earlier"),
        ("<input name=a type=week>", "2026-W53", "2027-W53", "a week"),
        ("<input name=a type=time>", "17:30:05", "5:30 pm", "a time"),
        ("<input name=a type=time min=22:00 max=06:00>", "23:00", "12:00", "from 22:00 to 06:00"),
        ("<input name=a type=datetime-local>", "2027-06-30T17:30", "2027-06-30", "date and time"),
        ("<input name=a type=number step=any>", "-1.5e3", "1,5", "a number"),
        ("<input name=a type=number>", "2.0", "2.5", "steps of 1"),
        ("<input name=a type=number min=0.05 step=0.1>", "0.35", "0.3", "steps of 0.1"),
        ("<input name=a type=number min=1>", "1e300", "0", "at least 1"),
        ("<input name=a type=range>", "100", "101", "at most 100"),
        ("<input name=a type=color>", "#00FFaa", "green", "a colour"),
        ("<textarea name=a maxlength=3></textarea>", "x\r\ny", "😀😀", "longer than the 3"),
        ("<input name=a minlength=3>", "", "xy", "shorter than the 3"),
        ("<input name=a pattern='[0-9]{5}|none' title='Five digits'>", "00420", "004201", "Five digits"),
        ("<button name=a value=go></button>", True, "stop", "names a button"),
    ],
)
def test_a_value_that_its_control_cannot_hold_is_refused_before_the_solve(site, control, good, bad, cause):
    assert site.visit(form(control), rules=STRICT, fields={"a": good}).open(soon())
    assert site.visit(form(control), rules=LENIENT, fields={"a": bad}).open(soon())
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(form(control), rules=STRICT, fields={"a": bad}).open(soon())
    assert caught.value.reason is Reason.BAD_FIELD


@pytest.mark.parametrize(
    "pattern", ["(a+)+b", ".*.*.*.*.*.*.*.*b", "a?" * 40 + "a" * 40 + "b", r"\p{L}", "[", "[a--b]"]
)
def test_a_pattern_that_is_slow_or_foreign_is_left_to_the_site(site, pattern):
    assert site.visit(form(f"<input name=a pattern='{pattern}'>"), rules=STRICT, fields={"a": "a" * 150}).open(soon())


@pytest.mark.parametrize(
    "control",
    [
        "<input name=a required value=x>",
        "<input name=a required disabled>",
        "<input name=a required readonly>",
        "<div hidden><p><input name=a required></div>",
        "<input name=a required style='display: none'>",
        "<fieldset class='row d-none'><input type=radio name=a required></fieldset>",
        "<div class='govuk-radios__conditional govuk-radios__conditional--hidden'><input name=a required></div>",
        "<div class=collapse><select name=a required></select></div>",
        "<input type=checkbox name=a required checked>",
        "<textarea name=g-recaptcha-response required></textarea>",
    ],
)
def test_a_required_control_that_needs_nothing_from_the_job_passes(site, control):
    assert site.visit(form(control), rules=STRICT).open(soon())


def test_one_refusal_names_every_fault_and_the_nearest_field_but_no_value(site):
    inside = "<label>E-mail *<input name=m required></label><input type=date name=due>"
    with pytest.raises(Permanent) as caught:
        site.visit(form(inside), rules=STRICT, fields={"Emial": "private", "due": "private"}).open(soon())
    assert caught.value.detail == (
        'fields.Emial is no name or label of the form. Did you mean "E-mail"? "E-mail" is required, and empty. '
        "fields.due should be a date, written as 2027-06-30."
    )


def test_a_form_in_a_closed_dialog_still_has_its_required_controls(site):
    page = "<dialog>" + form("<div class='collapse show overflow-hidden'><input name=a required></div>")
    with pytest.raises(Permanent, match="is required"):
        site.visit(page, rules=STRICT).open(soon())
