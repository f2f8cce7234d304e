"""Before 0.2 a field's false meant "leave it out". Jobs that were stored then, and their wakes, keep that meaning."""

import json

import pytest

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import parse_job, wake_body
from captcha_pipeline.store.schema import SCRIPTS, known_migrations
from captcha_pipeline_testing.simulators import Code

TRICKY = 'say "x":false, \\":false} or\0 so'
FAILED_JOB = """
    INSERT INTO captcha_jobs (job_id, content_hash, replaced_hashes, type, target, authorization_basis, state, reason,
                              detail, attempts, fence, generation, seen, in_doubt, opened_at, changed_at)
    VALUES ('a', %s, '{}', 'turnstile', 'site', 'ours', 'failed', 'page_error', '', 3, 3, 4, '{}', false, now(),
            now())"""


@pytest.mark.parametrize("host", ["lambda", "worker"])
def test_a_redriven_wake_of_such_a_job_leaves_the_field_out(make_rig, conninfo, host):
    rig = make_rig(conninfo=conninfo)
    rig.sql("CREATE TABLE captcha_migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())")
    for name in sorted(name for name in known_migrations() if name < "0007"):
        rig.sql((SCRIPTS / name).read_text())
        rig.sql("INSERT INTO captcha_migrations (name) VALUES (%s)", name)
    fields = {"email": False, "message": TRICKY, "name": False}
    job = parse_job(rig.site.job("a", "turnstile", fields=fields, metadata={"fields": {"paid": False}}))
    rig.sql(FAILED_JOB, job.content_hash)
    rig.sql("INSERT INTO captcha_bodies (job_id, body) VALUES ('a', %s)", job.body)

    wake = Delivery("m", wake_body(job.body, 4))
    if host == "lambda":
        rig.pipeline.process(wake)
    else:
        rig.pipeline.take_in([wake])
        [(stored,)] = rig.sql("SELECT body FROM captcha_bodies")
        assert json.loads(stored) == json.loads(job.body) | {"fields": {**fields, "email": None, "name": None}}
        rig.pipeline.run_next()
    [post] = rig.site.accepted()
    assert (post.value("name"), post.value("email"), post.value("message")) == ("", "", TRICKY)


def test_a_failed_job_that_is_sent_again_with_null_for_false_is_posted_so_even_by_its_old_message(rig):
    old, new = (rig.site.job("a", fields={"name": value}) for value in (False, None))
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"))
    rig.deliver(old)
    rig.pipeline.process(Delivery("correction", json.dumps(new)), may_start=False)
    rig.deliver(old)
    assert [post.value("name") for post in rig.site.accepted()] == [""]
