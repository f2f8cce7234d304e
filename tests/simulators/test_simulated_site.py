import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import parse_job
from captcha_pipeline_testing.simulators import Status
from tests.simulators.client import PAGE, session

KINDS = [{"type": type} for type in ("recaptcha_v2", "recaptcha_v3", "turnstile", "hcaptcha", "image")]
KINDS.append({"invisible": True})


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_every_page_accepts_its_job_and_both_sides_know_whose_it_was(site, provider, visit, kind):
    provider.hcaptcha = True
    job_id = "order 7/é&?"
    visitor = visit(job_id, **kind)
    reply = visitor.post(topic=["a", "b"])
    assert "Thank you" in reply.text
    assert f'id="reference">{site.reference(job_id)}<' in reply.text
    [post] = site.accepted(job_id)
    assert post.fields["topic"] == ["a", "b"]
    assert site.requests(job_id=job_id) == site.requests()
    assert provider.requests(job_id=job_id) == provider.requests()
    assert visitor.job.get("sitekey", 'id="captcha"') in visitor.page


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_helpers_give_a_valid_job_that_the_target_covers(site, kind):
    settings = Settings.model_validate({"targets": {"site": site.target()}})
    assert settings.target_name(Url.parse(parse_job(site.job(**kind)).pageurl)) == "site"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"method": "turnstile"}, "token for another type"),
        ({"googlekey": "other"}, "token for another site key"),
        ({"pageurl": PAGE}, "token for another page"),
        ({"invisible": 1}, "token for another widget or action"),
    ],
)
def test_a_token_bought_for_something_else_is_refused_with_a_200(site, visit, changes, reason):
    visitor = visit()
    reply = visitor.post(visitor.solve(**changes))
    assert (reply.status_code, "errorlist" in reply.text, "Thank you" in reply.text) == (200, True, False)
    assert [(post.accepted, post.outcome) for post in site.posts()] == [(False, reason)]


def test_a_post_needs_a_real_fresh_token_the_csrf_field_and_the_cookie(site, visit):
    visitor = visit()
    visitor.post("made-up")
    visitor.post(csrf_token=visit().csrf_token)
    site.token_life = 0
    visitor.post()
    visitor.session.cookies.clear()
    visitor.post()
    outcomes = [post.outcome for post in site.posts()]
    assert outcomes == ["unknown or spent token", "wrong CSRF token", "expired token", "no session"]


def test_a_token_works_once_even_when_posts_race(site, visit):
    visitors = [visit("same") for _ in range(8)]
    token = visitors[0].solve()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda visitor: visitor.post(token), visitors))
    assert (len(site.posts()), len(site.accepted())) == (8, 1)


def test_the_picture_is_a_png_tied_to_its_session(site, visit):
    one, other = visit(type="image"), visit(type="image")
    png = one.picture()
    assert png == one.picture()
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    assert 1024 <= len(png) <= 100_000
    width, height = struct.unpack(">II", png[16:24])
    assert len(zlib.decompressobj().decompress(png.partition(b"IDAT")[2])) == (1 + width) * height
    other.post(one.solve())
    assert site.posts()[0].outcome == "answer to another picture"


def test_acceptance_can_go_through_a_303(site, visit):
    site.redirect = True
    reply = visit("a").post()
    assert (reply.history[0].status_code, reply.url) == (303, f"{site.url}/thanks")
    assert site.reference("a") in reply.text
    assert session().get(reply.url).status_code == 404


@pytest.mark.parametrize(("idempotent", "second"), [(False, "accepted"), (True, "duplicate")])
def test_only_an_idempotent_site_deduplicates(site, visit, idempotent, second):
    site.idempotent = idempotent
    receipts = {visit("a").post().text, visit("a").post().text}
    assert [post.outcome for post in site.posts("a")] == ["accepted", second]
    assert len(receipts) == len(site.accepted("a")) == (1 if idempotent else 2)


def test_robots_txt_is_missing_until_set_and_is_no_page(site):
    script = site.inject("page", Status(502), times=None)
    missing = requests.get(f"{site.url}/robots.txt")
    site.robots = "User-agent: captcha-pipeline\nDisallow: /\n"
    served = requests.get(f"{site.url}/robots.txt")
    site.robots = Status(503)
    broken = requests.get(f"{site.url}/robots.txt")

    assert [reply.status_code for reply in (missing, served, broken)] == [404, 200, 503]
    assert served.text == "User-agent: captcha-pipeline\nDisallow: /\n"
    assert (len(site.robots_requests), site.requests(), script.hits) == (3, [], 0)
