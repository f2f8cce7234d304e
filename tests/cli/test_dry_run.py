"""--dry-run."""

import time

import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite, Status
from tests.cli.terminal import command, json_lines, words, write_jobs
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal
from tests.support.rig import settings_table, to_toml


@pytest.fixture
def site(tmp_path):
    with SimulatedProvider() as provider, SimulatedSite(provider) as site:

        def dry_run(jobs, *flags, **target):
            (tmp_path / "settings.toml").write_text(to_toml(settings_table(provider, site, target=target)))
            path = write_jobs(tmp_path, *jobs)
            return command("run", path, "--dry-run", "--config", tmp_path / "settings.toml", *flags)

        site.dry_run = dry_run
        yield site
        assert provider.requests() == site.posts() == []


def test_it_names_fields_that_the_form_lacks_and_required_ones_left_empty(site):
    page = '<form method="post"><input name="name" required><div class="g-recaptcha" data-sitekey="k"></div></form>'
    site.inject("page", Status(200, page))
    fields = {"a": {"name": "Ada"}, "b": {"nme": "Grace"}, "c": {"name": ""}}
    result = site.dry_run([{"job_id": key, "pageurl": site.url, "fields": value} for key, value in fields.items()])
    assert words(result.stdout) == [
        "JOBS PLAN NEXT IDS",
        "3 new starts a, b, c",
        "",
        "a would send:",
        "LABEL FIELD VALUE",
        "name Ada",
        "",
        "JOBS FIRST PROBLEM",
        '1 b the form has no field "nme"; the nearest is "name"',
        '2 b the required field "name" is empty',
        "",
        "Fit their forms: 1 of 3 jobs. Nothing was bought or posted.",
    ]
    assert (result.exit_code, len(site.requests())) == (1, 1)


def test_each_declared_page_is_loaded_once_even_if_it_fails(site):
    paths = ["/open/recaptcha_v2", "/open/absent", "/closed/recaptcha_v2", "/open/turnstile"] * 2
    jobs = [{"job_id": index, "pageurl": site.url + path} for index, path in enumerate(paths)]
    result = site.dry_run(jobs, "--json", paths=["/open"])
    assert [line["reason"] for line in json_lines(result)] == [
        None,
        "page_error",
        "undeclared_target",
        "wrong_type",
    ] * 2
    assert [request.path for request in site.requests()] == ["/open/recaptcha_v2", "/open/absent", "/open/turnstile"]


def test_pages_are_loaded_no_faster_than_the_targets_rate(site):
    started = time.monotonic()
    assert site.dry_run([site.job() for _ in range(4)], max_per_minute=400).exit_code == 0
    assert site.requests()[3].at - started >= 3 * 60 / 400


def test_a_target_that_asks_for_quiet_gets_no_further_request(site):
    site.inject("page", Status(429, headers={"Retry-After": "60"}))
    result = site.dry_run([site.job() for _ in range(3)], "--json")
    assert ([line["reason"] for line in json_lines(result)], len(site.requests())) == (["target_busy"] * 3, 1)


def test_a_page_that_robots_txt_keeps_from_us_is_not_loaded(site):
    site.robots = "User-agent: captcha-pipeline\nDisallow: /\n"
    assert ([line["reason"] for line in json_lines(site.dry_run([site.job()], "--json"))], site.requests()) == (
        ["target_held"],
        [],
    )


@pytest.mark.parametrize(("password", "reason"), [(PASSWORD, None), ("wrong", "target_held")])
def test_it_signs_in_once_whether_or_not_the_password_is_right(tmp_path, monkeypatch, password, reason):
    monkeypatch.setenv(PASSWORD_ENV, password)
    with SimulatedProvider() as provider, SimulatedPortal(provider, steps=1) as portal:
        (tmp_path / "settings.toml").write_text(to_toml(settings_table(provider, portal)))
        path = write_jobs(tmp_path, *map(portal.job, "abc"))
        result = command("run", path, "--dry-run", "--json", "--config", tmp_path / "settings.toml")
        assert [line["reason"] for line in json_lines(result)] == [reason] * 3
        assert (len(portal.requests("sign_in")), portal.requests("post"), provider.requests()) == (1, [], [])
