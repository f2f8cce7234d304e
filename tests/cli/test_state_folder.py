"""`run` from the wrong folder."""

from pathlib import Path

import pytest

from captcha_pipeline_client.backends.backend import notices
from captcha_pipeline_client.batches.state_folder import announce_state
from captcha_pipeline_hosts.local.state import DEFAULT_STATE, own_state
from tests.cli.terminal import command


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """A folder in which jobs have been run."""
    folder = tmp_path_factory.mktemp("office").resolve()
    with own_state(folder / DEFAULT_STATE):
        return folder


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(notices, "info", lambda text, *values: lines.insert(0, text % values))
    return lines


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("in_the_office", ["jobs.csv", "pipeline.toml"])
def test_a_state_folder_beside_the_jobs_or_the_settings_stops_a_run_that_would_start_a_new_one(office, in_the_office):
    jobs, settings = (office / name if name == in_the_office else Path(name) for name in ("jobs.csv", "pipeline.toml"))
    jobs.write_text("job_id,pageurl\na,http://127.0.0.1:9/\n")
    settings.write_text("")
    result = command("run", jobs, "--config", settings)
    assert (result.exit_code, DEFAULT_STATE.exists()) == (2, False)
    assert f"--state {office / DEFAULT_STATE}\n" in result.stderr


def test_a_folder_that_was_asked_for_is_only_called_new(office, said):
    announce_state(DEFAULT_STATE, beside=[office / "jobs.csv"])
    assert f"{DEFAULT_STATE.resolve()} is new" in said.pop()


def test_a_folder_that_only_check_has_used_is_new_and_one_that_ran_jobs_is_not(office, said, monkeypatch):
    (DEFAULT_STATE / "postgres").mkdir(parents=True)
    announce_state(None, beside=[Path("jobs.csv")])
    assert "is new" in said.pop()
    monkeypatch.chdir(office)
    announce_state(None, beside=[Path("jobs.csv")])
    assert said == []
