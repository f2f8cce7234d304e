"""An unknown job settles itself if the site's own page shows its post, and for nothing less."""

import logging
from html import escape
from urllib.parse import parse_qsl, urlsplit

import pytest
from pydantic import ValidationError

from captcha_pipeline.config.lookup import Lookup
from captcha_pipeline.operations.lookups import look_up_now
from captcha_pipeline_testing.simulators import Reset
from tests.cli.terminal import command, json_lines, write_jobs
from tests.forms.site import form, reply, reset
from tests.portals.conftest import make_portal, make_portal_rig  # noqa: F401
from tests.support.rig import to_toml

REFERENCE = "INV/2027 & 41"


@pytest.fixture
def make_case(make_rig, site):
    """A rig whose job "a" is unknown. After the post, `page` makes the lookup's reply from its query."""

    def make(page, path="/filings?ref={fields.ref}", fields=None, **target):
        def answer(handler):
            query = dict(parse_qsl(urlsplit(handler.path).query))
            (page(query) if rig.job("a").state == "unknown" else reply("Nothing on file"))(handler)

        site.routes |= {
            "/form": reply(form("<input name=ref><input name=firm>")),
            "/send": reply("Hello"),
            "/filings": answer,
        }
        lookup = {"url": site.origin + path, "found": {"text": "Received"}}
        rig = make_rig(target={"origins": [site.origin], "lookup": lookup, **target}, timing={"retry_delay": 30})
        rig.deliver({"job_id": "a", "pageurl": f"{site.origin}/form", "fields": fields or {"ref": REFERENCE}})
        assert rig.job("a").state == "unknown"
        site.requests[:] = site.posts
        return rig

    return make


def on_file(query):
    return reply("<p>Received as <b id=reference>F-7</b>" if query["ref"] == REFERENCE else "<p>Nothing on file")


def looks(site):
    return [request.path for request in site.requests if request.path.startswith("/filings")]


def finding(rig):
    return rig.operate("show", job_id="a")["lookup"]["finding"]


def test_a_post_that_the_site_shows_succeeds_and_is_not_sent_again(make_case, site):
    rig = make_case(on_file)
    for _ in range(2):
        rig.pipeline.sweep()
        rig.pass_time(3600)
    [result] = rig.results()
    assert (result.reason, result.receipt, len(site.posts)) == ("looked_up", "F-7", 1)
    own, control = looks(site)
    assert (own, control != own, len(control)) == ("/filings?ref=INV%2F2027%20%26%2041", True, len(own))
    assert rig.sql("SELECT * FROM captcha_lookups") == []


@pytest.mark.parametrize(
    ("page", "options", "words"),
    [
        (lambda query: reply("<th>Received</th>"), {}, "also matches for a random {fields.ref}"),
        (lambda query: reply(f"No {escape(query['ref'])}"), {"fields": {"ref": "Received 41"}}, "did not match"),
        (lambda query: reply("Received", 404), {}, "answered 404"),
        (lambda query: on_file(query) if query["ref"] == REFERENCE else reply(status=500), {}, "answered 500"),
        (lambda query: on_file(query) if query["ref"] == REFERENCE else reply("<input type=password>"), {}, "session"),
        (
            lambda query: reply("<th>Received</th>" if query["firm"] == "acme" else "No such firm"),
            {"path": "/filings?firm={fields.firm}&ref={fields.ref}", "fields": {"firm": "acme", "ref": "41"}},
            "also matches for a random {fields.ref}",
        ),
        (on_file, {"fields": {"ref": ".."}}, "no single value for {fields.ref}"),
    ],
    ids=["heading", "echo", "error page", "control fails", "signed out", "heading of one value", "no value"],
)
def test_nothing_less_settles_a_job(make_case, page, options, words):
    rig = make_case(page, **options)
    rig.pipeline.sweep()
    assert (rig.job("a").state, words in finding(rig)) == ("unknown", True)


def test_looks_are_few_and_spaced_and_each_run_adds_one(make_case, site):
    rig = make_case(lambda query: reply("Nothing on file"))
    counts = []
    for seconds in (0, 0, 31, 200, 41, 86_400, 86_400, 86_400):
        rig.pass_time(seconds)
        rig.pipeline.sweep()
        counts.append(len(looks(site)))
    assert counts == [1, 1, 2, 2, 3, 4, 5, 5]
    site.routes["/filings"] = lambda handler: on_file({"ref": REFERENCE if "INV%2F2027" in handler.path else ""})(
        handler
    )
    look_up_now(rig.pipeline, ["another"])
    assert rig.job("a").state == "unknown"
    look_up_now(rig.pipeline, ["a"])
    assert rig.job("a").reason == "looked_up"


def test_a_look_waits_for_the_targets_rate_and_for_a_hold(make_case, site):
    rig = make_case(on_file, max_per_minute=2)
    waits = []
    rig.pipeline.sweep()
    look_up_now(rig.pipeline, ["a"], should_stop=lambda: bool(waits), on_wait=lambda: waits.append(1))
    rig.operate("pause", target="site")
    rig.pass_time(61)
    rig.pipeline.sweep()
    look_up_now(rig.pipeline, ["a"])
    assert (waits, looks(site)) == ([1], [])
    rig.operate("resume")
    rig.pipeline.sweep()
    assert (rig.job("a").reason, len(looks(site))) == ("looked_up", 2)


def test_retry_after_on_the_lookup_page_is_honoured(make_case, site):
    rig = make_case(lambda query: reply(status=429, Retry_After=600))
    for _ in range(2):
        rig.pipeline.sweep()
        rig.pass_time(60)
    assert len(looks(site)) == 1


def test_a_value_in_the_path_is_neither_stored_in_the_finding_nor_logged(make_case, site, caplog):
    caplog.set_level(logging.INFO, "captcha_pipeline")
    rig = make_case(on_file, path="/filings/{fields.ref}", fields={"ref": "private-41"})
    site.routes["/filings/private-41"] = reset
    rig.pipeline.sweep()
    assert finding(rig) == "the lookup page did not load: Connection reset by peer"
    assert "private" not in str([vars(record) for record in caplog.records])


def test_a_portal_is_asked_under_its_account(make_portal_rig):  # noqa: F811
    rig = make_portal_rig({"steps": 1}, lookup=True)
    rig.site.inject("post", Reset(after=True), job_id="filed")
    rig.site.inject("post", Reset(), job_id="lost")
    for job_id in ("filed", "lost"):
        rig.deliver(rig.site.job(job_id))
    rig.site.end_sessions()
    rig.pipeline.sweep()
    assert [rig.job(job_id).state for job_id in ("filed", "lost")] == ["succeeded", "unknown"]
    assert (len(rig.site.posts()), {look.outcome for look in rig.site.requests("lookup")} & {"signed out"}) == (
        2,
        set(),
    )


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://a.test/filings", "should name a value"),
        ("https://a.test/?ref={reference}", "Write {fields.NAME}"),
        ("https://{fields.host}/filings", "values go in its path or query"),
        ("https://a.test{fields.rest}/", "values go in its path or query"),
        ("ftp://a.test/{job_id}", "must be a full URL"),
    ],
)
def test_a_job_cannot_choose_the_lookups_host(url, words):
    with pytest.raises(ValidationError, match=words):
        Lookup(url=url, found={"text": "Received"})


def test_a_run_looks_before_it_ends(make_portal_rig, tmp_path, monkeypatch):  # noqa: F811
    rig = make_portal_rig({"steps": 1}, lookup=True, timing={"sweep_interval": 60})
    rig.site.inject("post", Reset(after=True))
    (tmp_path / "pipeline.toml").write_text(to_toml(rig.table))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    result = command("run", write_jobs(tmp_path, rig.site.job("a")), "--json", "--database-url", rig.conninfo)
    assert (result.exit_code, json_lines(result)[0]["reason"], len(rig.site.posts())) == (0, "looked_up", 1)
