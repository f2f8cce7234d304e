"""A site's owner can turn the client away by name, and only by name."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Hold
from captcha_pipeline.sites import robots
from captcha_pipeline.sites.robots import Robots
from tests.forms.site import redirect, reply, reset, soon

US = "User-agent: captcha-pipeline\n"


def is_welcome(site, path="/shop/form?lang=en", checker=None):
    target = Target(origins=[site.origin], authorization="A test's own server", success={"status": 200})
    try:
        (checker or Robots(10)).require_welcome(target, Url.parse(site.origin + path), soon())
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


@pytest.mark.parametrize(
    "answer", [reply(f"{US}Disallow: /", 503), reply(status=403), reset, redirect("http://127.0.0.1:1/")]
)
def test_a_file_that_fails_to_load_turns_nobody_away_and_is_not_asked_for_again(site, answer):
    site.routes["/robots.txt"] = answer
    checker = Robots(10)
    assert [is_welcome(site, checker=checker) for _ in range(2)] == [True, True]
    assert len(site.requests) == 1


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
