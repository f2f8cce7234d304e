"""The names, flags and files of commit 651b79d mean what they meant."""

import pytest

import captcha_pipeline
from captcha_pipeline import Reason, load_settings
from captcha_pipeline.admin.operations import ACTIONS
from captcha_pipeline.model.job import parse_message
from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.main import cli
from tests.compat.conftest import RECORDED, recorded

FILES, INTERFACE = recorded("files.json"), recorded("interface.json")


def test_no_public_name_flag_action_or_reason_is_gone():
    assert [name for name in INTERFACE["names"] if not hasattr(captcha_pipeline, name)] == []
    assert set(INTERFACE["reasons"]) <= set(Reason)
    for action, keys in INTERFACE["actions"].items():
        assert set(keys) <= ACTIONS[action].model_fields.keys(), action
    for name, flags in INTERFACE["commands"].items():
        options = {flag for parameter in cli.commands[name].params for flag in parameter.opts}
        assert {flag for flag in flags if flag.startswith("-")} <= options, name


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
