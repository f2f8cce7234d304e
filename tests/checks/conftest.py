import pytest

from tests.checks.watch import Watch, Webhook


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def make_watch(make_rig, webhook):
    """`make_watch({"contact": {...}}, ...)`, with the keywords of `make_rig`."""
    return lambda checks, **tables: Watch(make_rig(**tables), webhook, checks)


@pytest.fixture
def watch(make_watch):
    return make_watch({"contact": {}})
