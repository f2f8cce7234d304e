import pytest

from tests.deploy.account import emulated_account


@pytest.fixture(scope="session")
def prepare(tmp_path_factory):
    with emulated_account(tmp_path_factory) as prepare:
        yield prepare
