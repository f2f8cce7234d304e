"""What each step of a form gets of one job. tests/portals covers the posts between them."""

from urllib.parse import unquote_plus

import pytest

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Rule
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.post_plan import plan_post
from tests.forms.bench import TARGET, URL
from tests.forms.site import WIDGET

SIGN_OUT = "<form method=post action=/logout><button>Bye</button></form>"
COUNTRY = "<select name=country><option value=IE>Ireland</select>"


def step(inside):
    return f"<form method=post>{inside}</form>"


def plans(*pages, strict=False, **keys):
    target = TARGET.model_copy(update={"next_step": Rule(text="Step"), "strict": strict})
    job, made = parse_job({"job_id": 1, "pageurl": URL, **keys}), [None]
    for html in pages:
        made.append(plan_post(Page(Url.parse(URL), html.encode(), ""), job, target, previous=made[-1]))
    return made[1:]


def bodies(made):
    return [unquote_plus(plan.encode("T" if plan.challenge else None)[1].decode()) for plan in made]


def test_each_step_gets_its_own_fields_and_only_the_widgets_step_a_token():
    made = plans(
        SIGN_OUT + step("<button>Start</button>"),
        SIGN_OUT + step(f"{COUNTRY}<button name=wizard_goto_step value=0>Zurück</button><button name=next></button>"),
        SIGN_OUT + step(f"<input type=hidden name=country value=IE><label>Note<input name=n></label>{WIDGET}"),
        fields={"country": "Ireland", "Note": "Hi", "spare": "1"},
    )
    assert bodies(made) == ["", "country=IE&next=", "country=IE&n=Hi&g-recaptcha-response=T"]
    assert made[-1].unplaced == ("fields.spare",)


@pytest.mark.parametrize(
    "other", [step("<input name=a><button>Preview</button>"), step("<input type=hidden name=x><button>Edit</button>")]
)
def test_a_review_page_is_confirmed_and_not_edited(other):
    confirm = step("<input type=hidden name=stage value=2><button>File</button>")
    assert bodies(plans(step("<input name=a>"), other + confirm, type="none", fields={"a": "1"})) == ["a=1", "stage=2"]


def test_a_script_on_every_page_does_not_spend_the_solve():
    v3 = "<script src=/recaptcha/api.js?render=K></script>"
    made = plans(v3 + step(""), v3 + step("<input type=hidden name=recaptcha>"), v3 + step(""), type="recaptcha_v3")
    assert bodies(made) == ["", "recaptcha=T&g-recaptcha-response=T", ""]


def test_strict_does_not_confirm_a_filing_that_lacks_a_field():
    with pytest.raises(Permanent, match=r"fields\.b has had no control in any step"):
        plans(step("<input name=a>"), step(WIDGET), strict=True, fields={"a": "1", "b": "2"})


def test_strict_stops_at_the_step_whose_field_is_misspelt():
    first = step("<input name=amount value=0><input name=phone1>")
    with pytest.raises(Permanent, match=r'fields\.amout is no name or label of the form\. Did you mean "amount"'):
        plans(first, strict=True, fields={"amout": "120"})
    assert plans(first, strict=True, fields={"amount": "1", "amounts": "2", "phone2": "3", "town": "4"})


def test_a_review_steps_edit_button_gives_way_and_its_cancel_button_does_not():
    def review(caption):
        return step(f"<button name=first>{caption}</button><button name=second>Confirm</button>")

    assert bodies(plans(step(""), review("Edit"), type="none"))[1] == "second="
    with pytest.raises(Permanent, match="2 buttons"):
        plans(step(""), review("Cancel"), type="none")


@pytest.mark.parametrize(("page", "cause"), [(SIGN_OUT, "no form that goes on"), (step("") * 2, "2 forms")])
def test_a_step_with_no_one_form_is_refused(page, cause):
    with pytest.raises(Permanent, match=cause):
        plans(step(WIDGET), page)
