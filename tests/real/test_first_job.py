"""From a URL to a filed job, by the command line alone, on real CAPTCHA packages. No selector or name is typed."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.cli.terminal import command, json_lines
from tests.real.portal_trial import serving
from tests.support.postgres import free_port

EXPRESS = Path(__file__).with_name("express_site")
QUICK = "\n[timing]\nfirst_wait = 0.01\npoll_interval = 0.02\nretry_delay = 0.05\n"
HEADINGS = ["job_id", "Company name", "E-mail", "Country", "I accept the terms"]
ROWS = [
    ["good", "Zoë & Sons", "zoe@example.test", "new zealand", "yes"],
    ["only-the-site-knows", "Example Ltd", "ada@localdomain", "Norway", "x"],
    ["a-browser-would-know", "Example Ltd", "ada.example.test", "Norway", "x"],
]


def django_site():
    if not (find_spec("django_recaptcha") and find_spec("turnstile")):
        pytest.fail("Install django-recaptcha and django-turnstile: make setup")
    return [sys.executable, "-m", "tests.real.captcha_site"]


def express_site():
    if not (shutil.which("node") and (EXPRESS / "node_modules").is_dir()):
        pytest.fail(f"Install Node.js, and then the site's packages: npm install --no-package-lock --prefix {EXPRESS}")
    return ["node", str(EXPRESS / "server.js")]


def fill_in(sheet):
    """Under the template's own headings."""
    if sheet.suffix == ".csv":
        assert list(csv.reader(sheet.read_text("utf-8-sig").splitlines())) == [HEADINGS]
        with sheet.open("a", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(ROWS)
        return
    book = openpyxl.load_workbook(sheet)
    assert list(book.active.values) == [tuple(HEADINGS)]
    for row in ROWS:
        book.active.append(row)
    book.save(sheet)


@pytest.mark.parametrize(
    ("program", "path", "sheet", "task"),
    [
        (django_site, "/v3/", "jobs.xlsx", ("recaptcha_v3", "register")),
        (django_site, "/v2/", "jobs.csv", ("recaptcha_v2", None)),
        (django_site, "/turnstile/", "jobs.csv", ("turnstile", "register")),
        (express_site, "/register", "jobs.xlsx", ("recaptcha_v3", "register")),
    ],
    ids=["django-recaptcha v3", "django-recaptcha v2", "django-turnstile", "express-recaptcha v3"],
)
def test_a_first_job_is_filed_and_a_bad_value_fails_with_the_sites_words(
    program, path, sheet, task, tmp_path, monkeypatch
):
    port, store, settings = free_port(), tmp_path / "stored.jsonl", tmp_path / "pipeline.toml"
    url, options = f"http://127.0.0.1:{port}{path}", {"cwd": Path(__file__).parents[2], "stderr": subprocess.DEVNULL}
    monkeypatch.chdir(tmp_path)
    with (
        SimulatedProvider() as provider,
        serving([*program(), str(port), f"{provider.url}/siteverify", store], port, provider, **options),
    ):
        monkeypatch.setenv("CAPTCHAAI_API_KEY", provider.key)
        first = command("init", "--url", url, "--authorization", "Our own site", "--success", "Thank you")
        assert "Warning" not in first.output
        settings.write_text(settings.read_text().replace(Settings().provider.base_url, provider.url) + QUICK)
        checked = command("check", url, "--template", sheet)
        assert checked.exit_code == 0, checked.output
        fill_in(tmp_path / sheet)
        result = command(*shlex.split(checked.stderr.partition("then: captcha-pipeline")[2]), "--json")

    # Django marks the field as invalid. Express's bare 400 could as well be about the token, so it is tried again.
    refusal, solves = ("post_refused", 4) if program is express_site else ("post_invalid", 2)
    ends = {line["job_id"]: line for line in json_lines(result)}
    assert {job_id: line["reason"] for job_id, line in ends.items()} == {
        "good": "accepted",
        "only-the-site-knows": refusal,
        "a-browser-would-know": "bad_field",
    }
    assert ends["only-the-site-knows"]["site_message"] == "Enter a valid email address."
    filed = {"company": "Zoë & Sons", "email": "zoe@example.test", "country": "NZ", "terms": True}
    assert list(map(json.loads, store.read_text().splitlines())) == [filed]
    assert [(bought.type, bought.parameters.get("action")) for bought in provider.tasks()] == [task] * solves
    assert [check.outcome for check in provider.requests("siteverify")] == ["OK"] * solves
