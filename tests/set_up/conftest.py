import pytest

from captcha_pipeline_cli.views import questions
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.forms.site import Site, running
from tests.portals.portal import SimulatedPortal
from tests.set_up.desk import Desk


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    with running(Site()) as server:
        yield server


@pytest.fixture
def portal():
    """A form of one page with no CAPTCHA, behind a sign-in."""
    with SimulatedProvider() as provider, SimulatedPortal(provider, steps=1, widget_at=0) as portal:
        yield portal


@pytest.fixture
def at_a_terminal(monkeypatch):
    monkeypatch.setattr(questions, "at_a_terminal", lambda: True)


@pytest.fixture
def desk(site, migrated_conninfo):
    return Desk(site, migrated_conninfo)
