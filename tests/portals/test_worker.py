"""The worker's process files attachments, from its folder or from a bucket on moto."""

import boto3
import pytest

from tests.portals.test_attachments import CONTENT, DIGEST
from tests.worker.emulator import Emulator
from tests.worker.process import wait_for_state, workers


@pytest.mark.parametrize("source", ["folder", "bucket"])
def test_it_reads_files_from_its_own_source_and_from_nowhere_else(make_portal_rig, tmp_path, moto_url, source):
    rig, folder = make_portal_rig({"steps": 1}), tmp_path / "files"
    flags, environment = [], {}
    (tmp_path / "private.pdf").write_bytes(CONTENT)
    if source == "folder":
        folder.mkdir()
        (folder / "report.pdf").write_bytes(CONTENT)
        flags = ["--files-dir", folder]
    else:
        bucket, s3 = f"files-{rig.site.port}", boto3.client("s3", endpoint_url=moto_url)
        s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket=bucket, Key="report.pdf", Body=CONTENT)
        environment = {"ATTACHMENTS_BUCKET": bucket, "AWS_ENDPOINT_URL_S3": moto_url}
    with Emulator() as sqs, workers(tmp_path) as launch:
        url, _ = sqs.make_queues()
        for job_id, path in (("inside", "report.pdf"), ("outside", "private.pdf")):
            sqs.send(url, rig.site.job(job_id, files={"Report": {"path": path, "sha256": DIGEST}}))
        launch(rig, "--queue-url", url, *flags, AWS_ENDPOINT_URL=sqs.url, **environment)
        wait_for_state(rig, "inside", "succeeded")
        assert wait_for_state(rig, "outside", "failed").reason == "bad_file"
    [filing] = rig.site.filings()
    assert (filing.files["report"], len(rig.provider.tasks())) == ([("report.pdf", DIGEST)], 1)
