import pytest

from tests.checks.real_forms import RealForms
from tests.checks.watch import Watch, Webhook
from tests.cli.terminal import command
from tests.support.rig import to_toml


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


@pytest.fixture(scope="session")
def form_servers(tmp_path_factory):
    with RealForms(tmp_path_factory.mktemp("forms")) as servers:
        yield servers
        servers.kill()


@pytest.fixture
def forms(form_servers, rig, webhook):
    """Django and Flask with nothing broken, ready for `forms.watch(...)`."""
    form_servers.reset(rig, webhook)
    return form_servers


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """A command, on a watch's settings and database. A keyword replaces that key of the settings."""

    def cli(watch, *arguments, **tables):
        config = tmp_path / "pipeline.toml"
        config.write_text(to_toml({key: value for key, value in (watch.rig.table | tables).items() if value}))
        monkeypatch.setenv("CAPTCHAAI_API_KEY", watch.rig.key)
        return command(*arguments, "--config", config, "--database-url", watch.rig.conninfo)

    return cli
