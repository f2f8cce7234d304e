"""A stack that release f3f46e6 deployed on ministack, with work in hand, upgraded by today's `cdk deploy`."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from captcha_pipeline_cdk.assets import uv
from captcha_pipeline_testing.simulators import Refuse, SimulatedProvider, SimulatedSite
from tests.deploy.account import emulated_account
from tests.deploy.emulator import eventually
from tests.deploy.stack import DEPLOY
from tests.infra.host import ROOT

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture
def release(tmp_path):
    assert (ROOT / "node_modules").exists(), "Install the CDK's command line: make node_modules"
    archive = subprocess.run(["git", "archive", "f3f46e6"], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, "This needs the repository's history: git fetch --unshallow"
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    only_it_needs = ("beautifulsoup4", "webencodings")
    uv("pip", "install", "--python", sys.executable, "--target", tmp_path / "libraries", *only_it_needs)
    return tmp_path


def test_an_upgrade_keeps_the_key_the_queues_and_every_job(release, tmp_path_factory):
    with (
        SimulatedProvider(threads=2, solve_time=0.1) as provider,
        SimulatedSite(provider) as site,
        emulated_account(tmp_path_factory) as prepare,
    ):
        stack = prepare("Upgraded", provider, site)
        released_code = os.pathsep.join(
            str(release / part) for part in ("layers/core", "functions", "infra", "libraries")
        )
        replace(stack, app=release).must(*DEPLOY, PYTHONPATH=released_code)
        stack.set_key(provider.key)
        before = stack.aws.outputs(stack.name)
        assert "ReaderFunction" not in before

        site.inject("post", Refuse(), job_id="refused")
        for job_id in ("done", "refused"):
            stack.send(site.job(job_id))
        eventually(lambda: "done" in stack.results() and stack.dead_letters())
        stack.admin(action="pause")
        stack.send(site.job("waiting"))
        eventually(lambda: stack.admin(action="list", reason="paused")["jobs"])

        stack.must(*DEPLOY)
        after = stack.aws.outputs(stack.name)
        assert after.items() > before.items()
        assert stack.dead_letters() == 1
        assert site.posts("waiting") == []

        stack.admin(action="resume")
        assert stack.command("redrive").startswith("Redrove 1 dead letter.")
        for job in (site.job("done"), site.job("new") | {"metadata": {"order": 1}}):
            stack.send(job)
        ids = {"done", "refused", "waiting", "new"}
        eventually(lambda: stack.results().keys() == ids)
        assert {job_id: len(site.accepted(job_id)) for job_id in ids} == dict.fromkeys(ids, 1)
