"""Loading the page: where requests may go, and what each kind of trouble costs."""

import pytest

from captcha_pipeline.model.failures import Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from tests.forms.site import form, hang, redirect, reply, reset, soon

IMAGE_JOB = {"type": "image", "image_selector": "img", "token_field": "answer"}
GIF = b"GIF89a-picture"


@pytest.mark.parametrize("way", ["pageurl", "redirect", "action", "formaction", "base", "submit_url", "image", "moved"])
def test_nothing_outside_the_origins_is_contacted(site, elsewhere, way):
    away = f"{elsewhere.origin}/form?private=1"
    site.routes["/out"] = redirect(away)
    visit = {
        "pageurl": lambda: elsewhere.visit(origins=[site.origin]),
        "redirect": lambda: site.visit(path="/out"),
        "action": lambda: site.visit(form(attributes=f'method=post action="{away}"')),
        "formaction": lambda: site.visit(form(f'<button formaction="{away}"></button>')),
        "base": lambda: site.visit(f'<base href="{away}">{form()}'),
        "submit_url": lambda: site.visit(submit_url=away),
        "image": lambda: site.visit(form(f'<img src="{away}">'), **IMAGE_JOB),
        "moved": lambda: site.visit(form('<img src="/out">'), **IMAGE_JOB),
    }[way]()
    with pytest.raises(Permanent) as caught:
        visit.open(soon())
    visit.post("TOKEN", soon())
    assert caught.value.reason is Reason.UNDECLARED_TARGET
    assert elsewhere.origin in caught.value.detail
    assert "private" not in caught.value.detail
    assert elsewhere.requests == site.posts == []


@pytest.mark.parametrize(
    "spelling", ["//{away}/", "\\\\{away}/", "/\\{away}/", "http://{home}@{away}/", "ftp://{away}"]
)
def test_a_disguised_redirect_is_not_followed(site, elsewhere, spelling):
    hosts = {"home": site.origin.removeprefix("http://"), "away": elsewhere.origin.removeprefix("http://")}
    site.routes["/form"] = redirect(spelling.format(**hosts))
    with pytest.raises(Permanent) as caught:
        site.visit().open(soon())
    assert caught.value.reason is Reason.UNDECLARED_TARGET
    assert elsewhere.requests == []


def test_the_post_carries_the_sessions_cookies_and_the_pages_true_address(site, elsewhere):
    site.routes["/old"] = redirect("/form?step=1", 308, Set_Cookie="first=1")
    site.routes["/form"] = reply(form(attributes=f"method=post action={elsewhere.origin}/send"), Set_Cookie="second=2")
    site.submit(path="/old", origins=[site.origin, elsewhere.origin], job_id="order 7/é")
    [post] = elsewhere.posts
    assert post.headers["Cookie"] == "first=1; second=2"
    assert post.headers["Origin"] == site.origin
    assert post.headers["Referer"] == f"{site.origin}/form?step=1"
    assert post.headers["Idempotency-Key"] == "order%207%2F%C3%A9"
    assert post.headers["User-Agent"].startswith("captcha-pipeline/")


def test_a_location_keeps_its_bytes(site):
    site.routes["/old"] = redirect("/form?q=é".encode().decode("latin-1"))
    site.visit(path="/old").open(soon())
    assert site.requests[-1].path == "/form?q=%C3%A9"


@pytest.mark.parametrize(
    ("answer", "outage"),
    [
        (reply(status=500), True),
        (reply(status=503), True),
        (reset, True),
        (reply(status=404), False),
        (reply(status=302), False),
        (redirect("/form"), False),
        (reply(b" " * 10_000_001), False),
    ],
)
def test_a_page_error_is_an_outage_only_if_the_site_is_at_fault(site, answer, outage):
    site.routes["/form"] = answer
    with pytest.raises(Transient) as caught:
        site.visit(path="/form?private=1").open(soon())
    assert (caught.value.reason, caught.value.outage) == (Reason.PAGE_ERROR, outage)
    assert "private" not in caught.value.detail


def test_a_page_that_never_comes_is_an_outage(site):
    site.routes["/form"] = hang
    with pytest.raises(Transient, match="timed out") as caught:
        site.visit(http_timeout=0.1).open(soon())
    assert caught.value.outage


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [(reply(status=429), None), (reply(status=429, Retry_After=7), 7), (reply(status=503, Retry_After=0), 0)],
)
def test_a_busy_site_is_waited_for(site, answer, seconds):
    site.routes["/form"] = answer
    with pytest.raises(Wait) as caught:
        site.visit().open(soon())
    assert (caught.value.reason, caught.value.seconds) == (Reason.TARGET_BUSY, seconds)


def test_the_image_comes_from_the_pages_session_and_its_answer_goes_in_the_token_field(site):
    site.routes["/form"] = reply(
        "<form method=post><input name=q></form>"
        "<form method=post action=/send><img src='pic?n=1&amp;m=2'><input name=answer><input name=z></form>",
        Set_Cookie="session=1",
    )
    site.routes["/pic"] = reply(GIF, content_type="image/gif")
    visit = site.visit(**IMAGE_JOB)
    assert visit.open(soon()).image == GIF
    visit.post("w0rd", soon())
    assert (site.requests[1].path, site.requests[1].headers["Cookie"]) == ("/pic?n=1&m=2", "session=1")
    assert site.posts[0].fields == [("answer", "w0rd"), ("z", "")]


@pytest.mark.parametrize("src", ["data:image/gif;base64,R0lGODlh\nLXBpY3R1cmU", "DATA:image/gif,GIF89a%2Dpicture"])
def test_an_image_in_a_data_url_needs_no_request(site, src):
    assert site.visit(form(f'<img src="{src}">'), **IMAGE_JOB).open(soon()).image == GIF
    assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("", "matches 0 img"),
        ("<img src=/a><img src=/b>", "matches 2 img"),
        ("<img>", "no src"),
        ("<img src=/form>", "not a JPEG, PNG or GIF"),
        ("<img src=/large>", "100 kB"),
        ("<img src='data:image/gif;base64,R'>", "not valid base64"),
        ("<img src='blob:x'>", "full URL"),
    ],
)
def test_an_unusable_image_is_refused_with_its_cause(site, inside, cause):
    site.routes["/large"] = reply(GIF * 10_000)
    with pytest.raises(Permanent, match=cause) as caught:
        site.visit(f"<form method=post>{inside}</form>", **IMAGE_JOB).open(soon())
    assert caught.value.reason is Reason.BAD_IMAGE


def test_fields_are_not_posted_to_a_login_page_that_stands_in_for_the_form(site):
    site.routes["/private"] = redirect("/form?next=/private")
    page = form("<input type=password name=secret>")
    with pytest.raises(Permanent, match="add sign_in to the target"):
        site.visit(page, path="/private").open(soon())
    site.submit(page, path="/private", fields={"secret": "new"})
    assert [post.fields[0] for post in site.posts] == [("secret", "new")]
