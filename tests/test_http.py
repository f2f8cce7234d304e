"""One exchange: its limits, what it says about itself, and whether it knows that a request left."""

import gzip
import socket
import ssl
import threading
import traceback
import tracemalloc
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import unquote

import pytest
import trustme

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.version import __version__
from captcha_pipeline.http.cookies import Cookies
from captcha_pipeline.http.session import MAX_REPLY_BYTES, MAX_RETRY_AFTER, HttpError, Reply, Session, TooLarge
from captcha_pipeline_testing.simulators import Drip, Empty, Hang, Reset, SimulatedProvider, SimulatedSite, Status

pytestmark = pytest.mark.timeout(30)  # a limit that fails shows as a request that never ends
SHORT = 0.25
PRIVATE = "a-field-value"


@pytest.fixture
def site():
    with SimulatedProvider() as provider, SimulatedSite(provider) as site:
        yield site


def get(origin, path="/turnstile", seconds=20, session=None):
    return (session or Session()).request("GET", Url.parse(f"{origin}{path}?q={PRIVATE}"), Deadline.after(seconds))


def failure(origin, seconds=20):
    """Also checks that no failure shows the URL's query."""
    with pytest.raises(HttpError) as caught:
        get(origin, seconds=seconds)
    assert PRIVATE not in "".join(traceback.format_exception(caught.value))
    return str(caught.value), caught.value.sent


@contextmanager
def serving_once(serve):
    """Yields the https origin at which `serve` gets one connection."""

    def accept():
        with suppress(OSError), listener.accept()[0] as connection:
            serve(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        thread = threading.Thread(target=accept)
        thread.start()
        yield f"https://127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def drip(connection, start):
    connection.sendall(start)
    while not threading.Event().wait(0.02):
        connection.sendall(b"x")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """Serves once, with a certificate from an authority that REQUESTS_CA_BUNDLE names."""
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))

    def tls(answer, name="127.0.0.1", authority=trusted, **validity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **validity).configure_cert(context)

        def serve(connection):
            with context.wrap_socket(connection, server_side=True) as secured:
                if secured.recv(65_536):
                    answer(secured)

        return serving_once(serve)

    return tls


@pytest.mark.parametrize("fault", [Hang(), Drip("headers"), Drip("body", after=True)], ids=repr)
def test_a_reply_that_never_ends_is_cut_and_not_taken_for_a_whole_one(site, fault):
    site.inject("page", fault)
    assert failure(site.url, SHORT) == ("timed out", True)


def test_a_dripping_reply_is_cut_under_tls_too(tls):
    with tls(lambda connection: drip(connection, b"HTTP/1.1 200 OK\r\n\r\n")) as origin:
        assert failure(origin, 2 * SHORT) == ("timed out", True)


def test_a_dripping_handshake_is_cut_and_nothing_was_sent():
    with serving_once(lambda connection: drip(connection, b"\x16\x03\x03\x3f\x00")) as origin:
        assert failure(origin, SHORT) == ("timed out", False)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Reset(), "Connection reset by peer"),
        (Empty(), "the server closed the connection without a reply"),
        (Status(200, "short", {"Content-Length": "100"}), "the reply was cut short"),
        (Status(200, "5\r\nshort\r\n", {"Transfer-Encoding": "chunked"}), "the reply was cut short"),
        (Status(200, "not gzip", {"Content-Encoding": "gzip"}), "the reply's compression is broken"),
    ],
    ids=repr,
)
def test_a_broken_reply_counts_as_sent_and_is_not_asked_for_again(site, fault, cause):
    site.inject("page", fault)
    assert failure(site.url) == (cause, True)
    assert len(site.requests()) == 1


def test_a_refused_connection_was_not_sent(site):
    site.stop_listening()
    assert failure(site.url) == ("Connection refused", False)


def test_nothing_is_sent_once_the_deadline_has_passed(site):
    assert failure(site.url, 0) == ("timed out", False)
    get(site.url)
    assert len(site.requests()) == 1


def test_a_hosts_addresses_share_the_time_limit(site, monkeypatch):
    """Each silent address would otherwise take the whole limit, and the one that works would come too late."""
    with ExitStack() as stack:
        full = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1))
        for _ in range(4):
            waiting = stack.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(full.getsockname())
        addresses = [full.getsockname(), ("127.0.0.1", site.port)]
        found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]
        resolve = socket.getaddrinfo
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda host, *a, **k: found if host == "localhost" else resolve(host, *a, **k)
        )
        assert get(f"http://localhost:{site.port}", seconds=1).status == 200


def test_a_certificate_from_the_named_bundle_is_trusted(tls):
    with tls(lambda connection: connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")) as origin:
        assert get(origin).body == b"ok"


@pytest.mark.parametrize(
    "flaw",
    [{"authority": trustme.CA()}, {"name": "other.test"}, {"not_after": datetime(2020, 1, 1, tzinfo=UTC)}],
    ids=["stranger", "other host", "expired"],
)
def test_a_bad_certificate_gets_no_request(tls, flaw):
    asked = []
    with tls(asked.append, **flaw) as origin:
        cause, sent = failure(origin)
    assert "certificate verify failed" in cause
    assert (sent, asked) == (False, [])


def test_a_missing_bundle_is_named(site, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    cause, sent = failure(f"https://127.0.0.1:{site.port}")
    assert "REQUESTS_CA_BUNDLE" in cause
    assert not sent


def test_the_size_limit_is_exact(site):
    site.inject("page", Status(200, bytes(MAX_REPLY_BYTES)))
    site.inject("page", Status(200, bytes(MAX_REPLY_BYTES + 1)))
    assert len(get(site.url).body) == MAX_REPLY_BYTES
    assert failure(site.url) == ("the reply is larger than 10 MB", True)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_gzip_bomb_is_refused_before_it_is_inflated(site, layers):
    bomb = gzip.compress(bytes(1_000_000)) * 300
    body = bomb if layers == 1 else gzip.compress(bomb)
    site.inject("page", Status(200, body, {"Content-Encoding": ", ".join(["gzip"] * layers)}))
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            get(site.url)
        assert tracemalloc.get_traced_memory()[1] < 3 * MAX_REPLY_BYTES
    finally:
        tracemalloc.stop()


def test_a_redirect_is_not_followed_and_its_body_is_not_read(site):
    site.inject("page", Status(302, bytes(MAX_REPLY_BYTES + 1), {"Location": "/image", "Set-Cookie": "step=1"}))
    session = Session()
    reply = get(site.url, session=session)
    assert (reply.status, reply.headers["location"], reply.body) == (302, "/image", b"")
    get(site.url, session=session)
    assert [request.headers.get("Cookie") for request in site.requests()] == [None, "step=1"]


def test_cookies_stay_within_their_session_and_path(site):
    site.inject("page", Status(200, headers={"Set-Cookie": "cart=1; Path=/shop"}), times=None)
    session = Session()
    for path, used in [("/shop/a", session), ("/shop/b", session), ("/other", session), ("/shop/b", Session())]:
        get(site.url, path, session=used)
    assert [request.headers.get("Cookie") for request in site.requests()] == [None, "cart=1", None, None]


@pytest.mark.parametrize(
    ("set_at", "attributes", "asked_at", "is_sent"),
    [
        ("https://a.test/", "", "https://www.a.test/", False),
        ("https://www.a.test/", "Domain=A.test", "https://sso.a.test/", True),
        ("https://www.a.test/", "Domain=.a.test", "https://a.test/", True),
        ("https://a.test/", "Domain=a.test", "https://www.a.test/", True),
        ("https://a.test/", "Domain=a.test", "https://nota.test/", False),
        ("https://a.test/", "Domain=test", "https://b.test/", False),
        ("https://a.test/", "Domain=b.test", "https://b.test/", False),
        ("http://localhost:1/", "Domain=localhost; Secure", "http://localhost:2/", True),
        ("http://[::1]:1/", "", "http://[::1]:1/", True),
        ("https://portal/", "Domain=portal", "https://portal/", True),
        ("https://a.test/app/form", "Path=elsewhere", "https://a.test/app/send", True),
        ("https://a.test/app/form", "", "https://a.test/application", False),
        ("https://a.test/", "Path=/\xc3\xa9", "https://a.test/é/send", True),
    ],
)
def test_a_cookie_goes_where_a_browser_would_send_it(set_at, attributes, asked_at, is_sent):
    cookies = Cookies()
    cookies.keep(Url.parse(set_at), [f"sid=s1; {attributes}"])
    assert cookies.header_for(Url.parse(asked_at)) == ({"Cookie": "sid=s1"} if is_sent else {})


def test_a_blank_line_before_the_status_and_bare_line_feeds_are_put_up_with(tls):
    with tls(lambda connection: connection.sendall(b"\r\nHTTP/1.1 200\nContent-Length: 2\n\nok")) as origin:
        assert get(origin).body == b"ok"


def test_a_reply_in_chunks_is_read_whatever_length_it_also_states(tls):
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"
    with tls(lambda connection: connection.sendall(head + b"1\r\no\r\n1\r\nk\r\n0\r\n\r\n")) as origin:
        assert get(origin).body == b"ok"


def test_many_headers_are_read_and_endless_ones_are_not(site):
    site.inject("page", Status(200, headers={f"X-{number}": "1" for number in range(300)}))
    site.inject("page", Status(200, headers={f"X-{number}": "1" * 1000 for number in range(300)}))
    assert get(site.url).headers["X-299"] == "1"
    assert failure(site.url) == ("the reply's headers are contradictory, or too large", True)


def test_a_post_arrives_as_given_under_a_truthful_name(site):
    url = Url.parse(f"{site.url}/image")
    Session().request("POST", url, Deadline.after(20), headers={"Idempotency-Key": "a"}, body=b"x=1&x=2")
    [post] = site.posts("a")
    assert (post.fields, post.headers["User-Agent"]) == ({"x": ["1", "2"]}, f"captcha-pipeline/{__version__}")


@pytest.mark.parametrize("path", ["/a/../b", "/a/%2e%2E/b", "/a/%%32%65%%32%65/b", "/é b%2Fc", "/%zz%20", "/a//b"])
def test_the_path_that_was_checked_is_the_one_asked_for(site, path):
    reply = get(site.url, path)
    assert unquote(site.requests()[0].path) == unquote(reply.url.path)


def test_proxy_variables_and_netrc_are_ignored(site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login ada password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with SimulatedProvider() as bystander:
        for case in (str.lower, str.upper):
            monkeypatch.setenv(case("http_proxy"), bystander.url)
            monkeypatch.setenv(case("all_proxy"), bystander.url)
            monkeypatch.delenv(case("no_proxy"), raising=False)
        get(site.url)
    assert bystander.requests() == []
    assert "Authorization" not in site.requests()[0].headers


def retry_after(value):
    return Reply(Url.parse("https://a.test"), 429, {"Retry-After": value}, b"").retry_after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [(" 120 ", 120), ("0.5", 0.5), ("9" * 400, MAX_RETRY_AFTER), ("Sun Nov  6 08:49:37 1994", 0)]
    + [(unreadable, None) for unreadable in ("", "-5", "nan", "soon", "Fri, 99 Dec 2030 00:00:00 GMT")],
    ids=lambda value: str(value)[:20],
)
def test_retry_after_is_read_within_bounds(value, seconds):
    assert retry_after(value) == seconds


def test_retry_after_may_be_a_date():
    assert 3500 < retry_after(format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)) <= 3600
