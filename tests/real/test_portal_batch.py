"""How often a long batch signs in, on the simulated portal. It is here for its length."""

import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.cli.terminal import command, write_jobs
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal
from tests.support.rig import Rig, to_toml

JOBS = 200


@pytest.fixture
def rig(conninfo, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, PASSWORD)
    with SimulatedProvider(threads=5) as provider, SimulatedPortal(provider, steps=1) as portal:
        rig = Rig(conninfo, provider, portal, {"target": {"max_concurrent": 5}})
        with rig.exits:
            yield rig
    assert len({filing.job_id for filing in portal.filings()}) == len(portal.posts()) == JOBS
    print(f"{len(portal.sign_ins())} sign-ins")


def test_two_hundred_jobs_on_five_threads_need_five_sign_ins_at_most(rig):
    with rig.running([rig.site.job(f"job{number}") for number in range(JOBS)], workers=1):
        rig.wait_until_idle()
    assert len(rig.site.sign_ins()) <= 5


def test_run_needs_no_more_for_its_spare_threads(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    (tmp_path / "pipeline.toml").write_text(to_toml(rig.table))
    jobs = write_jobs(tmp_path, *(rig.site.job(f"job{number}") for number in range(JOBS)))
    assert command("run", jobs, "--config", tmp_path / "pipeline.toml", "--database-url", rig.conninfo).exit_code == 0
    assert len(rig.site.sign_ins()) <= 5
