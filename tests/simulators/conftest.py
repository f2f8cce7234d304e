import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.simulators.client import Visit


@pytest.fixture
def provider():
    with SimulatedProvider() as provider:
        yield provider


@pytest.fixture
def site(provider):
    with SimulatedSite(provider) as site:
        yield site


@pytest.fixture
def visit(site, provider):
    return lambda *args, **keys: Visit(site, provider, site.job(*args, **keys))
