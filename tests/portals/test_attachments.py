"""Where a job's files may come from, and which are refused."""

import os
from hashlib import sha256

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import InvalidJob, parse_job
from captcha_pipeline.sites.attachments import Folder, read_attachments
from captcha_pipeline_client.sheets.attachments import AttachedFiles

CONTENT = b"%PDF \xff\x00\r\n"
DIGEST = sha256(CONTENT).hexdigest()


def job(files):
    return parse_job({"job_id": "a", "pageurl": "https://portal.example.test/", "files": {"Report": files}})


def read(files, source):
    return list(read_attachments(job(files).files, source, Deadline.after(30)).values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    outside = tmp_path_factory.mktemp("attachments")
    folder = outside / "jobs"
    (folder / "docs").mkdir(parents=True)
    (outside / "jobs-private").mkdir()
    for file in (folder / "docs/a.pdf", outside / "secret.pdf", outside / "jobs-private/b.pdf"):
        file.write_bytes(CONTENT)
    (folder / "latest.pdf").symlink_to("docs/a.pdf")
    (folder / "link.pdf").symlink_to(outside / "secret.pdf")
    (folder / "up").symlink_to(outside)
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    for name, size in (("full.bin", MAX_ATTACHED_BYTES), ("huge.bin", 2**40)):
        with (folder / name).open("wb") as file:
            file.truncate(size)
    return folder


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ("../secret.pdf", "lies outside"),
        ("..\\secret.pdf", "lies outside"),
        ("docs/../../jobs-private/b.pdf", "lies outside"),
        ("{folder}/../secret.pdf", "lies outside"),
        ("link.pdf", "lies outside"),
        ("up/secret.pdf", "lies outside"),
        ("missing.pdf", "is not in"),
        ("loop", "cannot be read"),
        ("docs", "is a folder"),
        ("pipe", "is a folder or a device"),
        ("huge.bin", "limit of 25 MB"),
        (["docs/a.pdf", "full.bin"], "limit of 25 MB"),
        ({"path": "docs/a.pdf", "sha256": "0" * 64}, "(?i)sha-?256"),
    ],
)
def test_a_worker_and_a_job_file_refuse_the_same_files(folder, files, said):
    files = files.format(folder=folder) if isinstance(files, str) else files
    with pytest.raises(Permanent, match=said) as refusal:
        read(files, Folder(folder))
    assert (refusal.value.reason, refusal.value.detail.split(":")[0]) == ("bad_file", "files.Report")
    assert ".pdf" not in refusal.value.detail  # it is logged, and a file's name can be a person's
    with pytest.raises(InvalidJob, match=said):
        AttachedFiles(folder).pin(job(files))


def test_a_job_may_have_exactly_the_limit(folder):
    assert len(read("full.bin", Folder(folder))[0]) == MAX_ATTACHED_BYTES


@pytest.mark.parametrize(
    ("given", "pinned"),
    [
        *((path, "docs/a.pdf") for path in ("docs/a.pdf", "./docs//a.pdf", " docs\\a.pdf ", "{folder}/docs/a.pdf")),
        ("latest.pdf", "latest.pdf"),
    ],
)
def test_each_spelling_of_a_path_makes_the_same_job(folder, given, pinned):
    made = AttachedFiles(folder).pin(job(given.format(folder=folder)))
    assert made.content_hash == job({"path": pinned, "sha256": DIGEST.upper()}).content_hash


def test_new_content_makes_a_new_job_and_stops_the_old_one(tmp_path):
    (tmp_path / "a.pdf").write_bytes(CONTENT)
    old = AttachedFiles(tmp_path).pin(job("a.pdf"))
    (tmp_path / "a.pdf").write_bytes(b"corrected")
    assert AttachedFiles(tmp_path).pin(job("a.pdf")).content_hash != old.content_hash
    with pytest.raises(Permanent, match="has changed"):
        read_attachments(old.files, Folder(tmp_path), Deadline.after(30))


def test_a_worker_with_no_source_reads_nothing(folder):
    with pytest.raises(Permanent, match="--files-dir"):
        read(str(folder / "docs/a.pdf"), None)


@pytest.mark.parametrize("files", [7, [["a"]], "a\nb", {"sha256": DIGEST}, {"path": "a", "sha256": "1"}, ["a"] * 101])
def test_a_malformed_files_key_is_refused(files):
    with pytest.raises(InvalidJob, match="files"):
        job(files)
