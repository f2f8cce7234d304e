"""How long each page of the console takes to answer, beside a million jobs and 90 days of 50 checks."""

import os
import statistics
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlsplit

from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_hosts.local.state import visit_state
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite, Status
from tests.bench.filling import fill_checks, fill_jobs
from tests.console.desk import open_desk, write_settings, write_workbook
from tests.support.rig import Rig

TARGETS = [f"portal-{number}" for number in range(10)]
LOADS = 9


def measure(jobs=1_000_000, days=90):
    with ExitStack() as exits:
        folder = Path(exits.enter_context(TemporaryDirectory()))
        exits.enter_context(patch.dict(os.environ, XDG_STATE_HOME=str(folder / "user")))
        rig = _filled_rig(exits, folder, jobs, days)
        desk = exits.enter_context(open_desk(Place(database_url=rig.conninfo, config=write_settings(folder, rig))))
        for path in _paths(desk, rig, folder):
            times = [_load(desk, path) for _ in range(LOADS)]
            yield f"console {path[:44]}: ms (slowest {max(times):.0f})", statistics.median(times), "<", 300


def _filled_rig(exits, folder, jobs, days):
    conninfo = exits.enter_context(visit_state(folder / "state", create=True))
    provider = exits.enter_context(SimulatedProvider())
    site = exits.enter_context(SimulatedSite(provider))
    checks = {f"form-{number}": {"pageurl": f"{site.url}/{number}/recaptcha_v2", "every": "5m"} for number in range(50)}
    targets = {name: site.target(paths=[f"/{name}"]) for name in TARGETS}
    rig = Rig(conninfo, provider, site, {"checks": checks, "targets": targets})
    exits.enter_context(rig.exits)
    site.inject("post", Status(200, "<h1>We are busy</h1>"))
    rig.deliver(site.job("in-doubt"))
    fill_jobs(conninfo, jobs, TARGETS)
    fill_checks(conninfo, rig.settings, days)
    return rig


def _paths(desk, rig, folder):
    then = f"{datetime.now().astimezone() - timedelta(days=40):%Y-%m-%dT%H:%M}"
    searches = ["", "page=200", "state=succeeded", "state=failed", "state=open", "state=cancelled", "target=portal-3"]
    searches += ["target=site", "reason=bad_file", "reason=post_refused&target=portal-3", f"until={then}"]
    searches += [
        "id=old-77777",
        "id=o",
        "id=o&state=unknown",
        "id=o&target=site",
        "id=old-1&target=portal-3",
        "id=nobody",
    ]
    yield from (f"/?range={name}" for name in ("hour", "day", "week", "month"))
    yield from (f"/jobs?{search}" for search in searches)
    yield from (
        "/jobs/job?id=in-doubt",
        "/jobs/record?id=old-7",
        "/settle",
        "/settle/teach?id=in-doubt",
        "/dead-letters",
    )
    for span in ("range=hour", "range=day", "range=week", "range=month", "range=all", f"since={then}"):
        yield from (f"/checks?{span}", f"/checks/check?name=form-7&{span}")
    yield from ("/set-up", "/file")
    workbook = write_workbook(folder / "rows.xlsx", 1000).read_bytes()
    form = {"pageurl": f"{rig.site.url}/portal-1/recaptcha_v2"}
    yield (columns := urlsplit(desk.post("/file", form, files={"workbook": ("rows.xlsx", workbook)}).url).path)
    yield urlsplit(desk.post(columns, {"id_column": "Ref", "column-1": "Name"}).url).path


def _load(desk, path):
    started = time.perf_counter()
    desk.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000
