import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.job import parse_job
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_client.sheets.entries import Lookalikes
from tests.sheets.bench import measure, write

EVENTS = Path(__file__).parents[2] / "events"
SAMPLES = ["jobs.csv", "jobs.json", "jobs.jsonl"]
SHEET = "job_id,pageurl,name\na,https://a.test,Zoë\n"


def test_the_samples_hold_the_same_jobs():
    first, *others = [list(JobFile(EVENTS / name).entries()) for name in SAMPLES]
    assert [entry.job_id for entry in first] == ["order-1042", "order-1043", "order-1044"]
    assert others == [first, first]


def test_jobs_can_be_read_again_whatever_happens_to_the_file(tmp_path):
    path = Path(shutil.copy(EVENTS / "jobs.csv", tmp_path))
    jobs = JobFile(path)
    path.write_text("edited")
    assert len(jobs) == len(list(jobs)) == 3
    for job, entry in zip(jobs, jobs.entries(), strict=True):
        assert entry == (job.job_id, job.content_hash, job.body)


def test_a_repeated_row_is_one_job_in_its_first_place(read):
    assert [job.job_id for job in read("job_id,pageurl\nb,URL\na,URL\nb,URL\n")] == ["b", "a"]


def test_problems_come_twenty_at_a_time(refusal):
    lines = refusal("job_id,pageurl\n" + "a,nowhere\n" * 500).splitlines()
    assert len(lines) == 21
    assert lines[19].startswith("jobs.csv, line 21, column 2: ")
    assert "there may be more" in lines[20]


@pytest.mark.parametrize(
    ("encoding", "place"), [("cp1252", "2, column 20"), ("utf-16", "1, column 1"), ("utf-16-le", "1, column 2")]
)
def test_another_encoding_is_read_only_when_named(read, refusal, encoding, place):
    error = refusal(SHEET.encode(encoding))
    assert error.startswith(f"jobs.csv, line {place}: ")
    assert "--encoding" in error
    assert read(SHEET.encode(encoding), encoding=encoding)[0].fields == {"name": "Zoë"}


@pytest.mark.parametrize(
    ("content", "name", "options", "words"),
    [
        (b"PK\x03\x04\x14\x00", "jobs.xlsx", {}, "is damaged"),
        (b"PK\x03\x04\x14\x00", "jobs.csv", {}, "as CSV UTF-8"),
        (SHEET, "jobs.yaml", {}, ".jsonl, .json or .csv"),
        (SHEET, "jobs.csv", {"encoding": "ansi-ish"}, "--encoding ansi-ish is unknown"),
        (SHEET, "jobs.csv", {"encoding": "utf-16"}, "--encoding"),
        (SHEET, "jobs.csv", {"encoding": "cp1252"}, "is UTF-8, which cp1252 would garble"),
        ("", "jobs.csv", {}, "holds no jobs"),
        ("job_id,pageurl\n", "jobs.csv", {}, "holds no jobs"),
        ("[]", "jobs.json", {}, "holds no jobs"),
    ],
)
def test_the_wrong_file_or_option_is_named(refusal, content, name, options, words):
    assert words in refusal(content, name, **options)


def test_a_missing_or_huge_file_is_refused_unread(tmp_path):
    path = tmp_path / "jobs.csv"
    with pytest.raises(UserError, match="No such file"):
        JobFile(path)
    with path.open("wb") as sparse:
        sparse.truncate(1024**3 + 1)
    with pytest.raises(UserError, match="limit of 1 GiB"):
        JobFile(path)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(name=st.sampled_from(SAMPLES), data=st.data())
def test_a_damaged_file_gives_jobs_or_an_error_that_names_it(tmp_path_factory, name, data):
    content = (EVENTS / name).read_bytes()
    at = data.draw(st.integers(0, len(content)))
    damage = data.draw(st.text('",;:{}[]\\\n\r\t\0 a', max_size=3)).encode()
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:at] + damage + content[at + data.draw(st.sampled_from([0, 1, 9, 999])) :])
    try:
        jobs, error = list(JobFile(path)), ""
    except UserError as refusal:
        jobs, error = [], str(refusal)
    assert jobs or error.startswith(str(path))


def test_the_benchmark_reads_every_row_it_writes(tmp_path):
    assert measure(rows=5, formats=["xlsx"])["xlsx"].jobs == 5
    for suffix in ("csv", "jsonl", "json", "ods"):
        write(tmp_path / f"jobs.{suffix}", rows=5)
        assert len(JobFile(tmp_path / f"jobs.{suffix}")) == 5


ESCAPED = 'é"\\/\x7f\u2028😀' + "".join(map(chr, range(1, 32)))
ODD = st.sampled_from(["", " ", "a", ESCAPED, "\ufffe", "\ud800", "x" * 201, "x" * 300_000, 7, True, None, ["a"]])
OTHER_KEYS = st.sampled_from([{}, {"type": "recaptcha_v2"}, {"type": "turnstile"}, {"metadata": {"a": 1}}])


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(keys=OTHER_KEYS, job_id=ODD, name=st.sampled_from(["", "a", "\ud800"]), value=ODD)
def test_a_job_that_resembles_the_one_before_gets_the_entry_that_the_model_gives(keys, job_id, name, value):
    first = {"job_id": "a", "pageurl": "https://A.test", "fields": {"b": "c"}} | keys
    lookalikes = Lookalikes()
    lookalikes.learn(first, parse_job(first))
    for data in (first | {"job_id": job_id}, first | {"fields": {"z": "1", name: value}}):
        if entry := lookalikes.entry(data):
            job = parse_job(data)
            assert entry == ((job.job_id, job.content_hash, job.body), job.id_free_content.digest)
    assert bool(lookalikes.entry(first)) is (keys in ({}, {"type": "turnstile"}))
