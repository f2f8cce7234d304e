import pytest

from tests.worker.emulator import Emulator
from tests.worker.process import workers


@pytest.fixture
def sqs():
    with Emulator() as emulator:
        yield emulator


@pytest.fixture
def launch(sqs, tmp_path):
    with workers(tmp_path) as launch:
        yield lambda rig, url, *flags: launch(rig, "--queue-url", url, *flags, AWS_ENDPOINT_URL=sqs.url)
