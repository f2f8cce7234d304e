"""Interim replies and sloppy cookies, on pages and on posts."""

import pytest

from captcha_pipeline.model.failures import Transient
from captcha_pipeline.model.verdict import Verdict
from tests.forms.site import form, reply

INTERIM = (
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n"
)


def after(start, answer):
    def answer_later(handler):
        handler.wfile.write(start)
        answer(handler)

    return answer_later


def with_cookies(*headers):
    lines = "".join(f"Set-Cookie: {header}\r\n" for header in headers)
    return lambda handler: handler.wfile.write(f"HTTP/1.1 200 OK\r\n{lines}\r\n{form()}".encode("latin-1"))


def test_interim_replies_are_skipped(site):
    site.routes |= {"/form": after(INTERIM, reply(form())), "/send": after(INTERIM, reply("Thank you"))}
    result = site.submit()
    assert (result.verdict, result.http_status) == (Verdict.ACCEPTED, 200)


def test_an_interim_reply_alone_confirms_nothing(site):
    site.routes["/send"] = after(INTERIM, lambda handler: None)
    result = site.submit(rules={"success": {"status": 200}})
    assert (result.verdict, result.http_status) == (Verdict.UNCONFIRMED, None)


def test_a_reply_that_is_not_http_is_called_so(site):
    site.routes["/form"] = after(b"220 mail ready\r\n", lambda handler: None)
    with pytest.raises(Transient, match="did not load: the reply is not HTTP"):
        site.submit()


@pytest.mark.parametrize(
    "attributes",
    [
        *("Domain=", "Domain", "domain= ; Path=", "Domain=.", "Path", "Max-Age=soon", "Max-Age", "Expires=never"),
        *("Expires=Fri, 31 Dec 99999 23:59:59 GMT", "Max-Age=" + "9" * 400, "Version=1", "Version=x", "Port=1", ";;"),
        "Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=60",
    ],
    ids=lambda attributes: attributes[:30],
)
@pytest.mark.filterwarnings("error")
def test_a_cookie_comes_back_despite_an_attribute_that_browsers_pass_over(site, attributes):
    site.routes["/form"] = with_cookies(f"sid=s1; {attributes}")
    site.submit()
    assert site.posts[0].headers["Cookie"] == "sid=s1"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "other",
    [
        "",
        "=",
        "; Path=/",
        "x=\x01",
        "x=1; Domain=other.test",
        "x=1; Max-Age=0",
        "x=1; Max-Age=-1",
    ],
)
def test_a_cookie_that_is_not_kept_costs_no_other(site, other):
    site.routes["/form"] = with_cookies("a=1; Expires=Wed, 31 Feb 0000 99:00:00 GMT", other, 'b="2"')
    site.submit()
    assert site.posts[0].headers["Cookie"] == 'a=1; b="2"'


def test_a_cookie_can_be_deleted(site):
    site.routes["/form"] = with_cookies("a=1", "b=2", "a=; Expires=Thursday, 01-Jan-70 00:00:01 GMT")
    site.submit()
    assert site.posts[0].headers["Cookie"] == "b=2"
