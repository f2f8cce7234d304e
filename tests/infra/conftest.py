import fcntl
import os
import subprocess
import sys

import pytest

from tests.infra.host import ROOT
from tests.infra.template import Template


@pytest.fixture(scope="session")
def synthesized(tmp_path_factory):
    """The folder of all variants. The first test process that needs it makes it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "synthesized"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            subprocess.run([sys.executable, "-m", "tests.infra.synth", folder], cwd=ROOT, check=True)
            (folder / "done").touch()
    return folder


@pytest.fixture(scope="session")
def templates(synthesized):
    return {path.stem: Template(synthesized / path.stem) for path in synthesized.glob("*.toml")}


@pytest.fixture(scope="session")
def sample(templates):
    return templates["sample"]


@pytest.fixture(scope="session")
def tuned(templates):
    return templates["tuned"]
