import pytest

from tests.forms.site import Site, running


@pytest.fixture(scope="session")
def one_site():
    with running(Site()) as server:
        yield server, dict(server.routes)


@pytest.fixture
def site(one_site):
    server, routes = one_site
    server.routes, server.requests = dict(routes), []
    return server
