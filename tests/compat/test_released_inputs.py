"""The files of commit 651b79d mean what they meant."""

import pytest

from captcha_pipeline import load_settings
from captcha_pipeline.model.job import parse_message
from captcha_pipeline_client.sheets import JobFile
from tests.compat.conftest import RECORDED, recorded

FILES = recorded("files.json")


@pytest.mark.parametrize("name", FILES["jobs"])
def test_a_job_file_gives_the_same_jobs_and_hashes(name):
    released = FILES["jobs"][name]
    with JobFile(RECORDED / "files" / name, **released["options"]) as jobs:
        assert [[one.job_id, one.content_hash] for one in jobs.entries()] == [one[:2] for one in released["entries"]]
    for _, content_hash, stored_body in released["entries"]:
        assert parse_message(stored_body).job.content_hash == content_hash


@pytest.mark.parametrize("name", FILES["settings"])
def test_a_settings_file_gives_the_same_settings(name):
    settings = load_settings(RECORDED / "files" / name)
    assert settings.model_dump(mode="json", exclude_defaults=True) == FILES["settings"][name]
