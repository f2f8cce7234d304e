import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from captcha_pipeline_client.backends.place import Place
from tests.console.desk import open_desk, write_settings

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in this thread."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.fail(f"The console's tests need one of these on PATH: {', '.join(BROWSERS)}.")
    with sync_playwright() as playwright:
        # It can find no host but this one.
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        started = playwright.chromium.launch(executable_path=program, args=flags)
        yield started
        started.close()


@pytest.fixture
def page(browser):
    """A test fails if a script does, or if the content security policy has to block anything."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(45_000)
    complaints = []
    context.on("weberror", lambda error: complaints.append(error.error.message))
    context.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
    yield context.new_page()
    context.close()
    assert complaints == []


@pytest.fixture
def make_desk(tmp_path, monkeypatch):
    """A console on a rig's database, with the rig's settings in a file."""
    monkeypatch.chdir(tmp_path)

    def make(rig, **options):
        monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
        place = Place(database_url=rig.conninfo, config=write_settings(tmp_path, rig))
        return rig.exits.enter_context(open_desk(place, **options))

    return make
