"""A job may use the words that a person reads on the form."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites import post_plan
from tests.forms.bench import TARGET
from tests.forms.site import form, soon

COUNTRY = (
    "<select name=c><option value=''>Pick<option value=IE> Ireland\n<option value=IS label=Iceland>Ísland</select>"
)
SIZES = (
    "<fieldset><legend>Size *</legend><label><input type=radio name=s value=1> Small</label>"
    "<input type=radio name=s value=2 id=l><label for=l>Large</label></fieldset>"
)
TOPICS = (
    "<label>Topics:</label><label><input type=checkbox name=t[] value=a>Sales</label>"
    "<label><input type=checkbox name=t[] value=b checked>Press</label>"
    "<label><input type=checkbox name=t[] value=c>Jobs</label>"
)
BOX = "<label><input type=checkbox name=b value=ok checked> Keep me posted</label>"
RAILS_BOX = "<input type=hidden name=b value=off><input type=checkbox name=b value=ok checked>"


def sent(site, inside, fields):
    site.submit(form(inside), fields=fields)
    return "&".join(f"{name}={value}" for name, value in site.posts[0].fields[:-1])


@pytest.mark.parametrize(
    "inside",
    [
        "<label for=i>Trading name</label><input id=i name=f>",
        "<input id=i name=f><label for=i>TRADING&nbsp;\n NAME <abbr>*</abbr> :</label>",
        "<label>Trading name: <input name=f> <small>As on your invoices</small></label>",
        "<label>Trading name (required)<br><span><input name=f></span></label>",
        "<label>Trading name</label><div><input name=f></div>",
        "<label for=gone>Trading name</label><input name=f>",
        "<input name=f aria-label='Trading name'>",
        "<b id=x>Trading</b><input name=f aria-labelledby='x y'><b id=y>name</b>",
        "<input name=f placeholder='Trading name*'>",
        "<label>Trading name<textarea name=f>Old words</textarea></label>",
        "<label>Trading name<select name=f><option>Old<option>Acme</select></label>",
        "<label>Trading name<input name=f></label><button>Trading name</button>",
    ],
)
def test_a_key_may_be_the_controls_label(site, inside):
    assert sent(site, inside, {"trading  name": "Acme"}) == "f=Acme"


@pytest.mark.parametrize(
    ("inside", "fields", "expected"),
    [
        ("<label>b<input name=a></label><label>a<input name=b></label>", {"a": "1"}, "a=1&b="),
        ("<label for=b>Town</label><input name=a><input name=b id=b>", {"Town": "x"}, "a=&b=x"),
        ("<label>Home<input name=p value=1></label><label>Work<input name=p></label>", {"Work": "2"}, "p=1&p=2"),
        (COUNTRY, {"c": "IRELAND"}, "c=IE"),
        ("<label>Owner&rsquo;s<select name=a><option><option value=1>1&ndash;9</select>", {"Owner's": "1-9"}, "a=1"),
        (COUNTRY, {"c": "iceland"}, "c=IS"),
        (COUNTRY, {"c": "Narnia"}, "c=Narnia"),
        ("<select name=n><option value=1>2<option value=2>3</select>", {"n": 2}, "n=2"),
        (SIZES, {"Size": "large"}, "s=2"),
        (SIZES, {"s": "Small"}, "s=1"),
        (TOPICS, {"Topics": ["Sales", "c"]}, "t[]=a&t[]=c"),
        (TOPICS, {"Topics": "Sales; jobs"}, "t[]=a&t[]=c"),
        (TOPICS, {"Topics": "Sales, Jobs"}, "t[]=a&t[]=c"),
        (TOPICS, {"Topics": "a,c"}, "t[]=a,c"),
        (TOPICS, {"Topics": "Sales; Other"}, "t[]=Sales; Other"),
        (TOPICS, {"Jobs": "x"}, "t[]=b&t[]=c"),
        (TOPICS, {"Sales": True, "Press": "no"}, "t[]=a"),
        ("<button name=do value=1>Keep</button><button name=do value=2>File it</button>", {"File it": True}, "do=2"),
        (BOX, {"Keep me posted": "Y"}, "b=ok"),
        (BOX, {"b": "perhaps"}, "b=perhaps"),
        (RAILS_BOX, {"b": "no"}, "b=off"),
        (RAILS_BOX, {"b": "yes"}, "b=off&b=ok"),
        ("<input type=checkbox name=b value=no>", {"b": "NO"}, "b=no"),
        ("<input type=checkbox name=b value=0>", {"b": 0}, "b=0"),
        ("<input name=b>", {"b": "no"}, "b=no"),
        *((BOX, {"b": word}, "b=ok") for word in ("YES", " True", "X", 1)),
        *((BOX, {"b": word}, "") for word in ("No", "n", "FALSE", 0)),
    ],
)
def test_names_and_values_come_first_and_labels_second(site, inside, fields, expected):
    assert sent(site, inside, fields) == expected


@pytest.mark.parametrize(
    ("inside", "fields", "cause"),
    [
        ("<label>Town<input name=a></label><label>town:<input name=b></label>", {"Town": "private"}, r"\(a, b\)"),
        ("<label>Town<input name=a></label>", {"Town": "private", "a": "private"}, "the same control"),
        (TOPICS, {"Topics": "Sales", "Jobs": "yes"}, "the same control"),
        (TOPICS, {"Jobs": "private"}, "Give yes or no"),
        ("<select name=a><option value=1>Private<option value=2>PRIVATE</select>", {"a": "private"}, "2 options"),
    ],
)
def test_ambiguity_is_an_error_with_or_without_strict(site, inside, fields, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(form(inside), fields=fields).open(soon())
    assert caught.value.reason is Reason.BAD_FIELD
    assert "private" not in caught.value.detail.lower()


def test_a_review_shows_what_goes_under_each_label_and_what_is_amiss(site):
    inside = (
        f"<input type=hidden name=csrf value=private>{SIZES}<label>E-mail<input name=m type=email required></label>"
    )
    visit = site.visit(form(inside + COUNTRY), rules={"strict": True})
    job = parse_job(
        {"job_id": 1, "pageurl": site.origin, "fields": {"Size": "Large", "Email": "x", "c": "Peru", "z": 1}}
    )
    assert visit.review(job, soon()) == {
        "unknown_fields": ["Email", "z"],
        "nearest": {"Email": "E-mail"},
        "missing_required": ["m"],
        "bad_values": ["fields.c is not one of its choices (Ireland, Iceland)"],
        "sent": [
            {"name": "s", "label": "Size", "value": "2"},
            {"name": "m", "label": "E-mail", "value": ""},
            {"name": "c", "label": "", "value": "Peru"},
            {"name": "Email", "label": "", "value": "x"},
            {"name": "z", "label": "", "value": "1"},
        ],
    }
    assert post_plan.unknown_fields(visit.page(soon()), job, TARGET) == {"Email": "E-mail", "z": None}
