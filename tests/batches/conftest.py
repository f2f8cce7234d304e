import pytest

from tests.batches.folders import Folders
from tests.batches.office import Office
from tests.cli.aws import moto  # noqa: F401


@pytest.fixture
def make_office(request, make_rig, monkeypatch, tmp_path):
    def make(how, **tables):
        if how == "send":
            request.getfixturevalue("moto")
        return Office(make_rig(**tables), monkeypatch, tmp_path, how)

    return make


@pytest.fixture(params=["run", "send"])
def office(request, make_office):
    return make_office(request.param)


@pytest.fixture
def folders(postgres_server, migrated_template, monkeypatch):
    return Folders(postgres_server, migrated_template, monkeypatch)
