from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.base.urls import MAX_URL_LENGTH, Url

PIECES = [*"/.%?#;&=+@:[ é2eE5z", "..", "%2e", "%2F", "%25", "%32", "%65", "%zz", "\U0001f600"]


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("HTTPS://App.Example.TEST:443", "https://app.example.test/"),
        ("http://localhost:80/A?b=C#part", "http://localhost/A?b=C"),
        ("https://a.test:80/", "https://a.test:80/"),
        ("https://a.test?next=https://b.test/@c", "https://a.test/?next=https://b.test/@c"),
        ("https://a.test#@b.test", "https://a.test/"),
        ("http://[::1]:8000/", "http://[::1]:8000/"),
        ("https://bücher.test/é b", "https://xn--bcher-kva.test/%C3%A9%20b"),
        ("https://a.test/contact/../admin", "https://a.test/admin"),
        ("https://a.test/contact/%2e%2E/admin", "https://a.test/admin"),
        ("https://a.test/%7eada/a%2fb", "https://a.test/~ada/a%2Fb"),
        ("https://a.test/a%20b?c=%20&off=100%", "https://a.test/a%20b?c=%20&off=100%25"),
        ("https://a.test/a%20b?c=%zz", "https://a.test/a%20b?c=%25zz"),
    ],
)
def test_a_url_has_one_spelling(text, normal):
    assert str(Url.parse(text)) == normal


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.test/contact", "full URL"),
        ("//a.test/", "full URL"),
        ("ftp://a.test/", "full URL"),
        ("https:/a.test/", "full URL"),
        ("https://a.test@b.test/", "user@host"),
        ("https://a.test:443@b.test/", "user@host"),
        ("https://b.test\\@a.test/", "backslash"),
        ("https://a.test/contact\\..\\admin", "backslash"),
        ("https://a.test\t.b.test/", "control character"),
        ("https://a.test/\r\nHost: b.test", "control character"),
        ("https://*.a.test/", "host"),
        ("https://a.test%2f.b.test/", "host"),
        ("https:///a.test/", "host"),
        ("https://a.test:0/", "port"),
        ("https://a.test:65536/", "port"),
        ("https://a.test/\ud800", "character"),
        pytest.param("https://a.test/" + "a" * MAX_URL_LENGTH, "longer than", id="long"),
        pytest.param("https://a.test/" + "é" * (MAX_URL_LENGTH // 2), "longer than", id="long once encoded"),
    ],
)
def test_a_url_that_could_be_read_two_ways_is_refused_without_being_shown(text, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        Url.parse(text + "?q=private")
    assert "private" not in str(caught.value)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:8000", "[::1]"])
def test_http_is_fine_on_loopback(host):
    assert Url.parse(f"http://{host}").is_secure_or_local


@pytest.mark.parametrize("host", ["a.test", "localhost.a.test", "127.0.0.1.a.test", "192.0.2.1"])
def test_http_is_not_fine_elsewhere(host):
    assert not Url.parse(f"http://{host}").is_secure_or_local


def test_a_repr_hides_the_query():
    assert "private" not in repr(Url.parse("https://a.test/?q=private"))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_what_is_sent_means_what_was_checked(rest):
    url = Url.parse(f"https://a.test/{rest}")
    assert url.origin == "https://a.test"
    assert Url.parse(str(url)) == url
    assert Url.parse(url.as_written).request_target == url.request_target
    assert unquote_to_bytes(url.as_written) == unquote_to_bytes(str(url))


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/a/form.do;jsessionid=1F2E.node1?x=1", "/a/form.do"),
        ("/a;sid=1/b%3Bjsessionid%3D1", "/a/b"),
        ("/app/(S(lit3py55t21z5v55vlm25s55))/form.aspx", "/app/form.aspx"),
        ("/(X(1)S(abc)F(d-e_f))", "/"),
        ("/wiki/Form_(legal)", "/wiki/Form_(legal)"),
    ],
)
def test_the_public_address_holds_no_session(path, shown):
    assert Url.parse(f"https://a.test{path}").public == f"https://a.test{shown}"
