"""The content guard, for jobs that an earlier release recorded without a digest."""

import json
from importlib.resources import files

import pytest

from captcha_pipeline.model.job import parse_job
from captcha_pipeline_client.batches import repeats


@pytest.fixture
def office(make_office):
    """Three rows were filed, and only their hashes are known."""
    office = make_office("run")
    assert office.file("job_id,name\na,Al\nb,Bo\nc,Cy\n", out=None).exit_code == 0
    office.rig.sql("UPDATE captcha_jobs SET content_digest = NULL")
    return office


def test_they_are_found_by_their_hash(office):
    result = office.file("job_id,name\nc,Cy\nx,Al\ny,Di\n", out=None)
    assert (result.exit_code, office.filed()) == (2, ["Al", "Bo", "Cy"])
    assert "job x has the same content as job a, which was filed." in result.stderr
    assert office.file("job_id,name\nc,Cy\nx,Cy\ny,Di\n", out=None).exit_code == 0


def test_the_plan_says_when_there_are_too_many_to_compare(office, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_OLDER_HASHES", 4)
    result = office.file("job_id,name\nx,Cy\ny,Di\n", out=None)
    assert (result.exit_code, "only the latest 2 were compared" in result.stderr) == (2, True)


def test_the_migration_computes_the_digest_where_the_message_is_kept(rig):
    page = f"{rig.site.url}/recaptcha_v2"
    jobs = [
        {"job_id": 'quote " \\ é 🙂', "pageurl": page, "fields": {"name": "Zoë\n\0"}},
        {"job_id": "twice", "pageurl": page, "fields": {"job_id": "twice", "name": "Al"}},
        {"job_id": "metadata", "pageurl": page, "metadata": {"order": 7}},
    ]
    rig.operate("pause")
    for job in jobs:
        rig.deliver(json.dumps(job))
    digests = [parse_job(job).id_free_content.digest for job in jobs]
    assert [rig.job(job["job_id"]).content_digest for job in jobs] == digests

    rig.sql(
        "ALTER TABLE captcha_jobs DROP content_digest; DROP TABLE captcha_sources; DROP INDEX captcha_jobs_padded_ids"
    )
    rig.sql((files("captcha_pipeline") / "migrations/0008_batches.sql").read_text().replace("%", "%%"))
    assert [rig.job(job["job_id"]).content_digest for job in jobs] == [digests[0], None, None]
