"""The job files and settings of each release mean what they meant."""

import pytest

from captcha_pipeline import load_settings
from captcha_pipeline.model.job import parse_message
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from tests.compat.releases import RELEASES, as_far_as


def each(kind):
    cases = [(release, name) for release in RELEASES for name in release.files[kind]]
    return pytest.mark.parametrize(("release", "name"), cases, ids=str)


def mapping_of(options):
    """Those releases filed hidden rows without being told to."""
    keys = {{"renames": "map", "constants": "set"}.get(name, name): value for name, value in options.items()}
    return SheetMapping(hidden_rows="include", **keys)


@each("jobs")
def test_a_job_file_gives_the_same_jobs_and_hashes(release, name):
    released = release.files["jobs"][name]
    with JobFile(release.folder / "files" / name, mapping_of(released["options"])) as jobs:
        assert [[one.job_id, one.content_hash] for one in jobs.entries()] == [one[:2] for one in released["entries"]]
    for _, content_hash, stored_body in released["entries"]:
        assert parse_message(stored_body).job.content_hash == content_hash


@each("settings")
def test_a_settings_file_gives_the_same_settings(release, name):
    released = release.files["settings"][name]
    settings = load_settings(release.folder / "files" / name).model_dump(mode="json")
    assert as_far_as(released, settings) == released
