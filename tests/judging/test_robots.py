"""A site's owner can turn the client away by name, and only by name."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Hold, Transient, Wait
from captcha_pipeline.sites import robots
from captcha_pipeline.sites.robots import Robots
from tests.forms.site import redirect, reply, reset, soon

US = "User-agent: captcha-pipeline\n"


def is_welcome(site, path="/shop/form?lang=en", checker=None):
    target = Target(origins=[site.origin], authorization="A test's own server", success={"status": 200})
    try:
        (checker or Robots(10)).check_robots_txt(target, Url.parse(site.origin + path), soon())
    except Hold:
        return False
    return True


@pytest.mark.parametrize(
    ("text", "welcome"),
    [
        (f"{US}Disallow: /", False),
        ("\ufeffuser-AGENT : Captcha-Pipeline/1.0 # that one\r\n\r\nDISALLOW:/shop\r", False),
        (f"{US}User-agent: other\nSitemap: /map.xml\nDisallow: /shop/", False),
        (f"{US}Disallow: /a\nUser-agent: *\nAllow: /shop/form\n{US}Disallow: /shop", False),
        (f"{US}Allow: /\nDisallow: /*/form", False),
        (f"{US}Disallow: /%73hop/*=en$", False),
        ("User-agent: *\nDisallow: /", True),
        ("User-agent: captcha\nUser-agent: captcha-pipeline-pro\nDisallow: /", True),
        (f"{US}Disallow:\nUser-agent: other\nDisallow: /", True),
        (f"{US}Disallow: /\nAllow: /shop/", True),
        (f"{US}Disallow: /shop\nAllow: /shop", True),
        (f"{US}Disallow: /Shop\nDisallow: /shop/form$\nDisallow: /*.pdf$", True),
        (f"Disallow: /\n{US}", True),
    ],
)
def test_only_a_group_that_names_the_client_counts(site, text, welcome):
    site.routes["/robots.txt"] = reply(text, content_type="text/plain")
    assert is_welcome(site) is welcome


@pytest.mark.parametrize("answer", [reply(f"{US}Disallow: /", 403), redirect("http://127.0.0.1:1/")])
def test_a_file_that_is_not_to_be_had_turns_nobody_away_and_is_not_asked_for_again(site, answer):
    site.routes["/robots.txt"] = answer
    checker = Robots(10)
    assert [is_welcome(site, checker=checker) for _ in range(2)] == [True, True]
    assert len(site.requests) == 1


OUTAGES = [reply(status=500), reply(status=503), reset, reply(status=429), reply(status=503, Retry_After=5)]


@pytest.mark.parametrize("answer", OUTAGES)
def test_a_file_that_is_down_is_an_outage_and_is_asked_for_again(site, answer):
    site.routes["/robots.txt"], checker = answer, Robots(10)
    with pytest.raises((Transient, Wait)) as raised:
        is_welcome(site, checker=checker)
    assert isinstance(raised.value, Wait) or raised.value.outage
    site.routes["/robots.txt"] = reply(f"{US}Disallow: /")
    assert not is_welcome(site, checker=checker)


@pytest.mark.parametrize("answer", [*OUTAGES, redirect("http://127.0.0.1:1/")])
def test_a_known_refusal_outlasts_an_outage_and_ends_when_the_file_does(site, answer, monkeypatch):
    monkeypatch.setattr(robots, "REFUSAL_KEPT_FOR", 0)
    checker, seen = Robots(10), []
    for site.routes["/robots.txt"] in (reply(f"{US}Disallow: /"), answer, reply(status=404)):
        seen.append(is_welcome(site, checker=checker))
    assert (seen, len(site.requests)) == ([False, False, True], 3)


@pytest.mark.parametrize(
    ("text", "allows"),
    [(f"{US}Allow: /shop", True), ("User-agent: *\nAllow: /", False), (f"{US}Allow: /\nDisallow: /shop", False)],
)
def test_only_an_allow_that_names_the_client_is_the_owners_word(site, text, allows):
    site.routes["/robots.txt"] = reply(text)
    target = Target(origins=[site.origin], authorization="A test's own server")
    assert Robots(10).owner_allows(target, Url.parse(f"{site.origin}/shop/form"), soon()) is allows


def test_many_threads_read_it_once_and_it_is_read_again_when_it_is_old(site, monkeypatch):
    checker = Robots(10)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: is_welcome(site, checker=checker), range(16)))
    assert [request.headers["User-Agent"].partition("/")[0] for request in site.requests] == ["captcha-pipeline"]
    monkeypatch.setattr(robots, "KEPT_FOR", 0)
    checker = Robots(10)
    assert is_welcome(site, checker=checker)
    site.routes["/robots.txt"] = reply(f"{US}Disallow: /")
    assert not is_welcome(site, checker=checker)


def test_a_target_that_turns_the_client_away_is_held_before_any_page_or_solve(make_rig):
    rig = make_rig(site={"robots": f"{US}Disallow: /recaptcha"})
    for job_id in "ab":
        rig.deliver(rig.site.job(job_id))
    jobs = rig.operate("list")["jobs"]
    assert {(job["state"], job["reason"], job["attempts"]) for job in jobs} == {("waiting", "target_held", 0)}
    assert "robots.txt turns captcha-pipeline away (Disallow: /recaptcha)" in jobs[0]["detail"]
    assert (rig.site.requests(), rig.provider.requests(), len(rig.site.robots_requests)) == ([], [], 1)
