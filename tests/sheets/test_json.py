import json

import pytest

A = '{"job_id": "a", "pageurl": "URL", "fields": {"price": 1.10}}'
B = '{"job_id": 7, "pageurl": "URL"}'


@pytest.mark.parametrize("name", ["jobs.json", "jobs.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}\n",
        f"\ufeff{A}\r\n\r\n\ufeff{B}",
        f"[{A},{B}]",
        f"[\n {A},\n {B}\n]\n",
        f"{A}\n{B}".replace(", ", ",\n"),
    ],
)
def test_lines_and_lists_give_the_same_jobs_under_either_name(read, content, name):
    assert [(job.job_id, job.fields) for job in read(content, name)] == [("a", {"price": "1.10"}), ("7", {})]


def test_each_bad_line_is_reported_at_its_own_place_without_its_values(refusal):
    lines = [
        A,
        '{"job_id": "cut", "fields": {"name": "private"',
        '{"fields": {"type": "private"}, "type": "private", "job_id": "c", "pageurl": "URL"}',
        '{"job_id": "d", "job_id": "e"}',
        '{"job_id": "f", "fields": {"a": 1, "b": {}}, "pageurl": "URL"}',
        '{"job_id": "g", "pagurl": "URL"}',
        '"private"',
        '{"job_id": "a", "pageurl": "URL"}',
    ]
    error = refusal("\n".join(lines), "jobs.jsonl")
    expected = [
        "line 2, column 47: not JSON",
        "line 3, column 1: type: should be",
        "line 4, column 1: job_id: is given twice",
        "line 5, column 1: fields.b: should be text",
        "line 6, column 1: pagurl: unknown key. Did you mean pageurl?",
        "line 7, column 1: should hold keys and values",
        "line 8, column 1: job_id: a is also on line 1",
    ]
    for line, start in zip(error.splitlines(), expected, strict=True):
        assert line.startswith(f"jobs.jsonl, {start}")
    assert "private" not in error


@pytest.mark.parametrize("content", [f"[{A}", f"[{A},", f"[{A} {B}]", f"[{A}]]", "[", "[" * 100_000], ids=len)
def test_a_broken_list_is_refused_whole(refusal, content):
    assert refusal(content, "jobs.json").startswith("jobs.json, line 1, column ")


@pytest.mark.parametrize("indent", [None, 2])
def test_places_stay_right_far_into_a_large_file(refusal, indent):
    jobs = [{"job_id": n, "pageurl": "https://a.test", "fields": {"t": "x" * 100_000}} for n in range(50)]
    text = json.dumps([*jobs, {"last": 1}], indent=indent)
    before = text[: text.rindex("{")].split("\n")
    [error] = refusal(text, "jobs.json").splitlines()
    assert error.startswith(f"jobs.json, line {len(before)}, column {len(before[-1]) + 1}: last: unknown key")


def test_a_job_past_the_limit_is_refused(refusal):
    error = refusal(f'{A}\n{B[:-1]}, "fields": {{"a": "{"x" * 5_000_000}"}}}}', "jobs.jsonl")
    assert "line 2, column 1: larger than the limit of 256 kB" in error


def test_pageurl_stands_in_for_the_key_but_id_column_is_for_sheets(read, refusal):
    assert read('{"job_id": 1}', "jobs.json", pageurl="https://A.test")[0].pageurl == "https://a.test/"
    assert "is for sheets" in refusal(A, "jobs.json", id_column="ref")
