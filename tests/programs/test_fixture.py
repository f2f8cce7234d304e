"""The pytest fixture, and through it the client, as an application's own tests use them."""

import subprocess
import sys
from datetime import date
from decimal import Decimal
from enum import Enum
from uuid import uuid4

import pytest

from captcha_pipeline_client import Client, File, InvalidJob, JobEnded, MessageRejected, NotEnded, Rejected, UserError
from captcha_pipeline_testing.plugin import _captcha_pipeline_databases, captcha_pipeline

__all__ = ["_captcha_pipeline_databases", "captcha_pipeline"]


class Size(str, Enum):  # noqa: UP042, since its text is "Size.LARGE"
    LARGE = "large"


def job(pipeline, job_id, **keys):
    return {"job_id": job_id, "pageurl": pipeline.pageurl, "fields": {"name": "Ada"}} | keys


def test_an_applications_own_values_reach_the_site(captcha_pipeline, tmp_path):
    client, order = captcha_pipeline.client, uuid4()
    fields = {"total": Decimal("12.50"), "round": Decimal("1E+3"), "due": date(2027, 6, 30), "size": Size.LARGE}
    (tmp_path / "scan.pdf").write_bytes(b"%PDF")
    captcha_pipeline.add_file_control("scans")
    files = {"scans": [tmp_path / "scan.pdf", File("note.txt", b"note")]}
    client.send(job(captcha_pipeline, order, fields=fields, files=files, metadata={"order": order}))
    outcome = client.wait(order)
    assert (outcome.succeeded, outcome.receipt, outcome.metadata) == (True, "REF-000001", {"order": str(order)})
    [submission] = captcha_pipeline.submissions(order)
    assert [submission.fields[name] for name in fields] == ["12.50", "1000", "2027-06-30", "large"]
    assert submission.files == {"scans": ["scan.pdf", "note.txt"]}


def test_any_number_of_jobs_can_be_made_to_fail_or_end_unknown(captcha_pipeline):
    client = captcha_pipeline.client
    captcha_pipeline.fail("refused", "No such <customer>")
    for number in range(7):
        captcha_pipeline.leave_unknown(number)
    sent = client.send(job(captcha_pipeline, job_id) for job_id in (*range(7), "refused"))
    *doubtful, refused = map(client.wait, sent)
    assert {outcome.state for outcome in doubtful} == {"unknown"}
    assert (refused.state, refused.reason, refused.site_message) == ("failed", "post_invalid", "No such <customer>")
    captcha_pipeline.resolve(0, posted=True)
    assert client.get(0).succeeded


def test_a_jobs_latest_end_is_its_state_whatever_is_rejected_after_it(captcha_pipeline):
    client = captcha_pipeline.client
    captcha_pipeline.fail()
    assert client.wait(client.send(job(captcha_pipeline, "a"))).state == "failed"
    assert client.wait(client.send(job(captcha_pipeline, "a", fields={"name": "Grace"}))).succeeded
    with pytest.raises(Rejected, match="replaced"):
        client.wait(client.send(job(captcha_pipeline, "a")))
    failed, succeeded, rejected = client.events()
    assert (type(succeeded), succeeded.state, type(rejected)) == (JobEnded, "succeeded", MessageRejected)
    assert next(client.events(after=failed.event_id, follow=True)) == succeeded


def test_a_timeout_says_where_the_job_stands_and_another_client_sees_its_end(captcha_pipeline):
    with Client.for_database(captcha_pipeline.database_url) as other, captcha_pipeline.paused():
        captcha_pipeline.client.send(job(captcha_pipeline, "a"))
        with pytest.raises(NotEnded, match="it is waiting") as caught:
            other.wait("a", timeout=0)
        assert (caught.value.outcome.reason, other.get("b")) == ("paused", None)
    assert captcha_pipeline.client.wait("a").succeeded


def test_one_bad_job_keeps_them_all_back(captcha_pipeline, tmp_path):
    for mistake, advice in [
        ({"job_id": "b "}, "has a space"),
        ({"job_id": "a", "fields": {"name": "Grace"}}, "two different jobs"),
        ({"fields": {"total": Decimal("NaN")}}, "fields.total: should be"),
        ({"fields": {"total": float("inf")}}, "not a finite number"),
        ({"pageurl": "https://shop.example.test/"}, "no target covers"),
        ({"files": {"scan": tmp_path / "absent.pdf"}}, "job b: files.scan: cannot be read"),
        ({"files": {"scan": __file__}}, "give a pathlib.Path"),
    ]:
        with pytest.raises(InvalidJob, match=advice):
            captcha_pipeline.client.send([job(captcha_pipeline, "a"), job(captcha_pipeline, "b") | mistake])
    with pytest.raises(InvalidJob, match="Do not encode it first"):
        captcha_pipeline.client.send('{"job_id": "a"}')
    with pytest.raises(InvalidJob, match="should be a dict, not object"):
        captcha_pipeline.client.send(object())
    with pytest.raises(InvalidJob, match=r"^the message is an SNS notification"):
        captcha_pipeline.client.send({"Type": "Notification", "Message": "{}"})
    with pytest.raises(UserError, match="cannot be a job's id"):
        captcha_pipeline.client.get("")
    assert captcha_pipeline.client.get("a") is None


def test_a_forked_process_has_connections_of_its_own(captcha_pipeline):
    captcha_pipeline.client.send([job(captcha_pipeline, "parent"), job(captcha_pipeline, "child")])
    program = """if True:
        import datetime, os, sys
        from captcha_pipeline.base.deadline import Deadline
        from captcha_pipeline_client import Client

        def backend():
            return client._reader()._database.run(lambda connection: connection.info.backend_pid, Deadline.after(5))

        client = Client.for_database(sys.argv[1])
        client.wait("parent", timeout=None)
        parents = backend()
        if not os.fork():
            print(client.wait("child", timeout=datetime.timedelta(minutes=1)).job_id, backend() != parents, flush=True)
            client.close()
            os._exit(0)
        os.wait()
        print(client.get("parent").job_id, backend() == parents)"""
    printed = subprocess.check_output([sys.executable, "-c", program, captcha_pipeline.database_url], text=True)
    assert printed.splitlines() == ["child True", "parent True"]


def test_the_plugin_costs_a_run_that_does_not_use_it_no_import():
    code = "import sys, pytest; had = {*sys.modules}; import captcha_pipeline_testing.plugin"
    code += "; print(*{*sys.modules} - had)"
    added = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert sorted(added) == ["captcha_pipeline_testing", "captcha_pipeline_testing.plugin"]
