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
def open_tab(browser):
    """A test fails if a script does, or if the content security policy has to block anything.

    Each tab has a context of its own, and a test closes that. Chromium forgets a request to close a page that arrives
    between two documents, and `page.close()` then never returns.
    """
    contexts, complaints = [], []

    def open_one(*, beside=None):
        cookies = beside.context.storage_state() if beside else None
        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 900}, storage_state=cookies))
        context.set_default_timeout(45_000)
        context.on("weberror", lambda error: complaints.append(error.error.message))
        context.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
        return context.new_page()

    yield open_one
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture
def page(open_tab):
    return open_tab()


@pytest.fixture
def make_desk(tmp_path, monkeypatch):
    """A console on a rig's database, with the rig's settings in a file."""
    monkeypatch.chdir(tmp_path)

    def make(rig, **options):
        monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
        place = Place(database_url=rig.conninfo, config=write_settings(tmp_path, rig))
        return rig.exits.enter_context(open_desk(place, **options))

    return make
