"""The job's form among a page's others, its button, and what is said when there is none."""

import pytest

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from tests.forms.site import LENIENT, WIDGET, form, reply, soon

V3 = "<script src=/recaptcha/api.js?render=K></script>"
JOB = {"type": "recaptcha_v3", "fields": {"email": "a@example.test", "note": "Hello"}}
CONTACT = "<form method=post action=/send><input name=email><textarea name=note></textarea></form>"
SEARCH = "<form action=/find role=search><input name=q></form>"
NEWSLETTER = "<form method=post action=/join class=newsletter><input name=email>{}</form>"
SIGN_IN = "<form method=post action=/in><input name=email><input type=password name=p>{}</form>"
SIGN_OUT = "<nav><form method=post action=/bye><button>Leave</button></form></nav>"


@pytest.mark.parametrize(
    "other",
    [
        SEARCH,
        "<form><input type=search name=note></form>",
        "<form action=/list><input name=email><input name=note><input name=year></form>",
        NEWSLETTER.format(""),
        NEWSLETTER.format("<input type=hidden name=g-recaptcha-response>"),
        NEWSLETTER.format(WIDGET),
        SIGN_IN.format(WIDGET),
        SIGN_OUT,
    ],
)
def test_the_jobs_form_is_told_from_the_pages_other_forms(site, other):
    site.submit(V3 + other + CONTACT + other, **JOB)
    assert [post.path for post in site.posts] == ["/send"]


def test_of_two_forms_with_widgets_the_one_with_the_jobs_labels_is_posted(site):
    other = form("<input name=x>", "method=post action=/other")
    site.submit(other + form("<label>Claim<input name=y></label>"), fields={"Claim": "7"})
    assert (site.posts[0].path, site.posts[0].fields[0]) == ("/send", ("y", "7"))


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (f"<h1>Login <i>required</i></h1>{SEARCH}", 'headed "Login required", holds no form to post.*add sign_in'),
        ("<title>Portal</title><div id=app></div>", 'headed "Portal".*a script draws the form'),
        (NEWSLETTER.format(""), "no form with the job's fields.*/join"),
        ("<footer><form method=post><input name=email></form></footer>", "no form with the job's fields"),
        ("<form method=post><input name=a><input name=b></form>", "no form with the job's fields"),
        (f"<aside><form method=post><input name=m>{WIDGET}</form></aside>", "no form with the job's fields"),
        (SIGN_OUT, "no form with the job's fields"),
        ("<h2>Members</h2>" + SIGN_IN.format(""), 'headed "Members", asks for a password.*add sign_in'),
        (SIGN_IN.format("<input type=hidden name=g-recaptcha-response>"), "asks for a password"),
        (CONTACT + CONTACT, "2 forms that could be meant"),
    ],
)
def test_a_page_without_the_jobs_form_costs_no_solve_and_names_the_cause(site, page, cause):
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(V3 + page, **JOB).open(soon())
    assert caught.value.reason is (Reason.BAD_FIELD if "name=b" in page else Reason.BAD_FORM)
    assert "GET" not in caught.value.detail


def test_submit_url_outranks_the_fields_among_forms_with_widgets(site):
    other = form("<input name=a>", "method=post action=/other")
    page = other + form("<input name=b value=1>")
    site.submit(page, rules=LENIENT, submit_url=f"{site.origin}/send", fields={"a": "2"})
    assert site.posts[0].fields[:2] == [("b", "1"), ("a", "2")]


def test_a_form_that_the_job_names_need_hold_none_of_its_fields(site):
    site.submit(V3 + NEWSLETTER.format(""), **JOB, rules=LENIENT, form=".newsletter")
    assert site.posts[0].path == "/join"


def test_a_scripted_post_takes_nothing_from_a_newsletter(site):
    page = NEWSLETTER.format("<input type=hidden name=list value=1>")
    site.submit(page, **JOB, sitekey="K", submit_url=f"{site.origin}/send")
    assert [name for name, _ in site.posts[0].fields] == ["email", "note", "g-recaptcha-response"]


def test_a_scripted_post_takes_the_hidden_values_of_the_form_that_the_script_fills(site):
    page = f"{SEARCH}<form><input type=hidden name=csrf value=1><div id=app></div></form>"
    site.submit(page, **JOB, sitekey="K", submit_url=f"{site.origin}/send")
    assert site.posts[0].fields[0] == ("csrf", "1")


def button(name, text="", more=""):
    return f"<input type=submit name={name} value='{text or name}' {more}>"


NAME = "<input name=name>"
LINK_FIELD = "<input type=hidden name=__EVENTTARGET>"


@pytest.mark.parametrize(
    "inside",
    [
        f"<div><input name=q>{button('a')}</div><div>{NAME}{WIDGET}{button('ours')}</div>",
        f"<input name=q>{button('a')}{NAME}{WIDGET}{button('ours')}<input name=mail>{button('b')}",
        f"{button('a')}{WIDGET}{NAME}<input name=more>{button('ours')}",
        f"<div>{NAME}{button('ours')}{WIDGET}</div><div><input name=mail>{button('b')}</div>",
        f"<table><tr><td>{button('a')}<tr><td>{NAME}{WIDGET}<tr><td>{button('ours')}</table>{button('b')}",
        f"{button('a')}<div>{NAME}{WIDGET}{button('ours', more='disabled')}</div>",
        f"{NAME}{WIDGET}{button('a', '« Back')}{button('b', 'Preview')}{button('ours')}",
        f"{NAME}{WIDGET}{button('a', 'Zurück')}{button('b', 'Aperçu')}{button('ours')}",
        f"{LINK_FIELD}<div><input name=q>{button('a')}</div><div>{NAME}{WIDGET}<input name=more>{button('ours')}</div>",
        f"{LINK_FIELD}{button('ours')}<div>{NAME}{WIDGET}</div>",
        f"{LINK_FIELD}<div>{NAME}{WIDGET}</div>{button('ours')}",
        f"{NAME}<p>{WIDGET}{button('a', 'Hold', 'formnovalidate')}</p>{button('ours')}",
        f"{NAME}{button('a')}{button('ours', more='class=g-recaptcha data-sitekey=K')}",
        f"{NAME}{WIDGET}{button('ours')}{button('b', 'Cancel')}",
        f"{NAME}{button('a', 'Upload')}{WIDGET}{button('ours')}",
        f"<div><input name=q>{button('a', 'Go')}</div><div>{NAME}{WIDGET}{button('ours')}</div>",
        f"<div>{button('a')}</div><div>{NAME}{button('ours')}</div></form>{WIDGET}",
    ],
)
def test_the_button_that_belongs_with_the_widget_is_pressed(site, inside):
    site.submit(f"<form method=post action=/send>{inside}</form>", fields={"name": "Ada"})
    assert {name for name, _ in site.posts[0].fields} & {"a", "b", "ours"} == {"ours"}


@pytest.mark.parametrize("layout", ["{other}{ours}", "{ours}{other}"])
def test_a_page_that_a_link_sends_is_not_sent_by_the_button_of_another_part(site, layout):
    ours = f"""<div>{NAME}{WIDGET}<a href="javascript:__doPostBack('main$send','')">Send</a></div>"""
    inside = layout.format(other=f"<div><input name=q>{button('a', 'Join')}</div>", ours=ours)
    page = f"<form method=post action=/send>{LINK_FIELD}{inside}</form>"
    with pytest.raises(Permanent, match=r'\("Join"\) belongs to another part.*__EVENTTARGET'):
        site.visit(page, fields={"name": "Ada"}).open(soon())
    site.submit(page, rules={"strict": True}, fields={"name": "Ada", "__EVENTTARGET": "main$send"})
    [sent] = [dict(post.fields) for post in site.posts]
    assert (sent["__EVENTTARGET"], "a" in sent) == ("main$send", False)


@pytest.mark.parametrize(("before", "strict"), [(button("top"), False), ("", True)])
def test_an_unclear_button_is_left_to_the_job(site, before, strict):
    page = f"<form method=post action=/send>{before}<p>{NAME}{WIDGET}{button('yea')}{button('nay')}</form>"
    with pytest.raises(Permanent, match=r'2 buttons that could send it \("yea", "nay"\)'):
        site.visit(page, rules={"strict": strict}, fields={"name": "Ada"}).open(soon())
    site.submit(page, rules={"strict": strict}, fields={"name": "Ada", "nay": True})
    assert site.posts[0].fields[:2] == [("name", "Ada"), ("nay", "nay")]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("caption", ["Cancel", "Edit", "Reset", "Upload", "Remove", "Save draft", "Go", "Search"])
def test_a_caption_never_gets_another_button_pressed_in_place_of_the_default(site, caption, strict):
    page = form(NAME).replace("</form>", f"{button('a', caption)}{button('b', 'Delete my booking')}</form>")
    if caption in ("Go", "Search") and not strict:
        site.submit(page, rules=LENIENT, fields={"name": "Ada"})
        assert site.posts[0].fields[:-1] == [("name", "Ada"), ("a", caption)]
    else:
        with pytest.raises(Permanent, match="2 buttons that could send it"):
            site.visit(page, rules={"strict": strict}, fields={"name": "Ada"}).open(soon())


@pytest.mark.parametrize(
    ("page", "check"),
    [
        (form("<div class=frc-captcha data-sitekey=F></div>"), "Friendly Captcha"),
        (form("<altcha-widget></altcha-widget>"), "ALTCHA"),
        (form("<input type=hidden name=antibot_key>"), "Antibot"),
        ("<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", "Cloudflare's challenge"),
        ("<script id=anubis_challenge type=application/json>{}</script>", "Anubis"),
        (reply("", 403, cf_mitigated="challenge"), "Cloudflare's challenge"),
        (reply("<div id=px-captcha></div>", 403), "HUMAN"),
    ],
)
@pytest.mark.parametrize("is_scripted", [False, True])
def test_another_check_for_bots_stops_the_job_before_its_solve(site, page, check, is_scripted):
    site.routes["/form"] = page if callable(page) else reply(page)
    job = {"sitekey": "K", "submit_url": f"{site.origin}/send"} if is_scripted else {}
    with pytest.raises(Permanent, match=f"guarded by {check}.*Ask the site's owner to exempt") as caught:
        site.visit(**job).open(soon())
    assert (caught.value.reason, len(site.requests)) == (Reason.UNSUPPORTED_TYPE, 1)


def test_a_check_that_does_not_guard_the_form_stops_nothing(site):
    watcher = "<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>"
    assert site.visit(watcher + form() + NEWSLETTER.format("<altcha-widget></altcha-widget>")).open(soon())


def test_an_exempted_account_posts_with_no_token(site):
    visit = site.visit(form("<altcha-widget></altcha-widget><input name=a>"), type="none", fields={"a": "1"})
    assert visit.open(soon()) is None
    visit.post(None, soon())
    assert site.posts[0].fields == [("a", "1")]
