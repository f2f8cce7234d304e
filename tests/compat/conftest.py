import fcntl
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest


@pytest.fixture
def upgrading(request, conninfo):
    """Makes a rig on a release's database, a moment after its workers stopped. Its pipeline migrates at first use."""
    locks = ExitStack()
    request.addfinalizer(locks.close)  # noqa: PT021  (it must outlast make_rig, whose site has the port)
    make_rig = request.getfixturevalue("make_rig")

    def make(release, threads):
        port = release.state["site_port"]  # the jobs' own, which one test at a time can have
        lock = locks.enter_context((Path(tempfile.gettempdir()) / f"captcha-pipeline-tests-{port}.lock").open("a"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        release.restore(conninfo)
        tables = release.state.get("tables", {})
        rig = make_rig(conninfo=conninfo, site={"port": port}, simulate={"threads": threads}, **tables)
        [(age,)] = rig.sql("SELECT extract(epoch FROM now() - max(at))::float FROM captcha_history")
        rig.pass_time(-age)
        return rig

    return make
