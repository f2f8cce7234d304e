"""The references in docs/ list exactly what the code has, and the links and examples work."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import captcha_pipeline
from captcha_pipeline.config import AwsSettings, Settings, Target
from captcha_pipeline.config.settings import Breakers, ProviderSettings, Timing, TypeSettings
from captcha_pipeline_testing.simulators.pages import FORMS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def section(page, heading):
    return (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]


def table(text):
    """Each name in a first column, with the cell after it."""
    rows = re.findall(r"^\| (`.*?) \| (.*?) \|", text, re.MULTILINE)
    return {name: second for first, second in rows for name in re.findall(r"`(\w+)`", first)}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "heading", "model"),
    [
        ("reference/settings.md", "`[provider]`", ProviderSettings),
        ("reference/settings.md", "`[timing]`", Timing),
        ("reference/settings.md", "`[types.TYPE]`", TypeSettings),
        ("reference/settings.md", "`[breakers]`", Breakers),
        ("how-to/deployment.md", "Settings", AwsSettings),
    ],
)
def test_each_setting_is_listed_with_its_default(page, heading, model):
    defaults = {name: f"`{json.dumps(value)}`" if value not in (None, ()) else "none" for name, value in model()}
    assert table(section(page, heading)) == defaults


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("reference/targets-and-forms.md", "Declaring a target", Target.model_fields),
        ("reference/job-message.md", "The job message", captcha_pipeline.Job.model_fields),
        ("how-to/programs.md", "Using it from Python", captcha_pipeline.__all__),
    ],
)
def test_each_key_and_public_name_is_listed(page, heading, names):
    assert set(table(section(page, heading))) == set(names)


def test_each_reason_is_listed():
    assert set(table((ROOT / "docs/reference/reasons.md").read_text())) == set(captcha_pipeline.Reason)


def test_each_column_of_the_results_is_listed(rig):
    rig.deliver(rig.site.job())
    assert tuple(table(section("reference/job-message.md", "Results"))) == rig.results()[0]._fields


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text(), re.MULTILINE)) == {
        str(page.relative_to(ROOT / "docs")) for page in PAGES[1:]
    }


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_examples_of_settings_load():
    """An example without a target adds to the first on its page."""
    pages = [[tomllib.loads(block) for block in blocks(page, "toml")] for page in PAGES]
    examples = [{"targets": page[0].get("targets", {})} | example for page in pages for example in page]
    assert len([Settings.model_validate(example) for example in examples]) >= 3


def test_the_python_examples_run(rig):
    single_calls, transport = blocks(ROOT / "docs/how-to/programs.md", "python")[-2:]
    names = {
        "settings": rig.settings,
        "key": rig.key,
        "pageurl": f"{rig.site.url}/turnstile",
        "sitekey": FORMS["turnstile"].sitekey,
        "database_url": rig.conninfo,
        "send_wakes": rig.send_wakes,
        "message_id": "m",
        "body": captcha_pipeline.parse_job(rig.site.job("a")).body,
    }
    exec(single_calls + transport, names)
    names["database"].close()
    assert names["reply"].value == rig.provider.tasks()[0].answer
    assert (names["outcome"], len(rig.site.accepted("a"))) == (captcha_pipeline.Done(), 1)
