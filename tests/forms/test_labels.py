"""A job may use the words that a person reads on the form."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.form_draft import compare_keys
from tests.forms.bench import TARGET
from tests.forms.site import LENIENT, form, soon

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


BARE_SIZES = "<input type=radio name=s value=1> Small <input type=radio name=s value=2> <b>Large</b>"
GRID = (
    "<table><tr><td><th>Hours<th>Rate<tr><th>May<td><input name=a><td><input name=b>"
    "<tr><th>June<td><input name=c><td><input name=d></table>"
)
MATRIX = "<table><thead><td><td>Poor<td>Good<tbody>{}</table>".format(
    "".join(
        f"<tr><td>{question}<td><input type=radio name={name} value=1><td><input type=radio name={name} value=2>"
        for question, name in (("Food", "a"), ("Service", "b"))
    )
)


def row(*cells):
    return f"<table><tr><td>{'<td>'.join(cells)}</table>"


def sent(site, inside, fields):
    site.submit(form(inside), rules=LENIENT, fields=fields)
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
        "<table><tr><th>Trading name *</th><td><input name=f placeholder='Acme Ltd'></td></tr></table>",
        "<table><tr><td><font><b>Trading name</b></font><td>:<td><div><input name=f></div><td>As on invoices</table>",
        "<table><tr><th>Trading name<td>As on invoices<td><input name=f></table>",
        "<table><tr><th colspan=2>Your firm<tr><td>Trading name<td><select name=f><option>Acme</select></table>",
        "<table><tr><th>Trading name<tr><td><input name=f></table>",
        "<dl><dt>Country<dd>Ireland<dt>Trading name<dd><input name=f></dl>",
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
        ("<input name=email><input type=hidden name=Email value=1>", {"EMAIL": "x"}, "email=x&Email=1"),
        (row("Town", "<input name=a>", "Code", "<input name=b>"), {"Town": "x", "Code": "y"}, "a=x&b=y"),
        (row("<label for=a>Town</label>", "<input id=a name=a><input name=b>"), {"Town": "x"}, "a=x&b="),
        (row("Town", "<input name=a placeholder=City>"), {"City": "x"}, "a=x"),
        (row("Size", BARE_SIZES), {"Size": "Large"}, "s=2"),
        (row("Urgent", "<input type=checkbox name=u> Yes"), {"Urgent": "yes"}, "u=on"),
        (row("Urgent", "<label><input type=checkbox name=u> Yes</label>"), {"Urgent": "yes"}, "u=on"),
        (row("<input type=checkbox name=u>", "I agree"), {"I agree": "yes"}, "u=on"),
        (GRID, {"May Hours": "1", "June Rate": "4"}, "a=1&b=&c=&d=4"),
        (MATRIX, {"Food": "Poor", "Service": "Good"}, "a=1&b=2"),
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
        (RAILS_BOX, {"b": False}, "b=off"),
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
        (row("Born", "<input name=day><input name=month>"), {"Born": "private"}, r"\(day, month\)"),
        ("<input name=town><input name=Town>", {"TOWN": "private"}, r"\(town, Town\)"),
        ("<input type=file name=cv>", {"cv": "private.pdf"}, "Give the file under files"),
        ("<input type=file name=cv>", {"cv": True}, "fields.cv is not a box"),
        (TOPICS, {"Topics": True}, "which to tick"),
        (SIZES, {"Size": False}, r"not one of its choices \(Small, Large\)"),
        ("<select name=a><option value=1>Private<option value=2>PRIVATE</select>", {"a": "private"}, "2 options"),
    ],
)
def test_what_cannot_be_placed_is_an_error_even_without_strict(site, inside, fields, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(form(inside), rules=LENIENT, fields=fields).open(soon())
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
            {"name": "s", "label": "Size", "value": "2", "shown": "Large"},
            {"name": "m", "label": "E-mail", "value": ""},
            {"name": "c", "label": "", "value": "Peru"},
            {"name": "Email", "label": "", "value": "x"},
            {"name": "z", "label": "", "value": "1"},
        ],
    }
    assert compare_keys(visit.page(soon()), job, TARGET).unknown_fields == {"Email": "E-mail", "z": None}


def test_the_cell_beside_a_whole_form_is_no_label(site):
    page = site.visit(row("Latest news", form("<input name=a>"))).page(soon())
    assert page.names_in(page.forms[0]).label("a") == ""


def test_a_comparison_points_a_column_of_file_names_to_its_file_control(site):
    page = site.visit(form("<label>Scan<input type=file name=report></label>")).page(soon())
    job = parse_job({"job_id": 1, "pageurl": site.origin, "fields": {"Scan": "", "reprot": ""}})
    assert compare_keys(page, job, TARGET) == ({"Scan": "files.Scan", "reprot": "files.report"}, ["report"])
