"""The published JSON Schemas say what the models do."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import ValidationError

from captcha_pipeline import InvalidJob, Settings
from captcha_pipeline.model.job import parse_message
from tests.outcomes.schemas import SCHEMAS, made, published, validate

ROOT = Path(__file__).parents[2]
PAGE = "https://app.example.test/contact"
JOB = {"job_id": "a", "pageurl": PAGE}
TARGET = {"origins": ["https://app.example.test"], "authorization": "Ours", "success": {"text": "Thanks"}}


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_published_schema_is_up_to_date(name):
    Draft202012Validator.check_schema(published(name))
    assert published(name) == made(name), "Run: make generated"


def verdicts(document, name, parse):
    try:
        parse(document)
    except (InvalidJob, ValidationError):
        return False, Draft202012Validator(published(name)).is_valid(document)
    return True, Draft202012Validator(published(name)).is_valid(document)


def test_the_job_schema_and_the_worker_agree():
    good = [
        {},
        {"job_id": 7, "type": "none", "googlekey": None},
        dict.fromkeys(made("job")["properties"].keys() - JOB.keys()),
        {"fields": {"a": "x", "b": 1.5, "c": True, "d": None, "e": ["x", 2]}},
        {"files": {"a": "a.pdf", "b": ["b.pdf", {"path": "c.pdf", "sha256": "0" * 64}], "c": None}},
        {"metadata": {"order": [7]}, "not_after": "2027-06-30T17:00:00Z"},
    ]
    bad = [
        *({"job_id": value} for value in ("", "x" * 201, None, 1.5, True)),
        *({"fields": value} for value in ([], {"a": {"b": 1}}, {"a": [True]}, {"": "x"})),
        *({"files": value} for value in ("a.pdf", {"a": 7}, {"a": {"path": "a", "sha256": "0"}}, {"a": {}})),
        *({key: 7} for key in ("pageurl", "type", "metadata", "not_after", "form", "colour")),
    ]
    for keys in (*good, *bad):
        assert verdicts(JOB | keys, "job", lambda job: parse_message(json.dumps(job))) == (keys in good,) * 2, keys


def test_the_settings_schema_and_the_loader_agree():
    def target(**keys):
        return {"targets": {"Our site": TARGET | keys}}

    good = [
        {},
        target(success=[{"status": 200}, {"status": [201], "json": {"data": {"ok": True}, "a.b": 1}}]),
        target(invalid={"query": {"error": 1}, "cookie": {"flash": ""}}, expires="2099-06-30", max_per_minute=0.5),
        target(lookup={"url": PAGE + "?q={job_id}", "found": {"selector": "td"}}, post_as="json"),
        target(sign_in={"pageurl": PAGE, "user": "acme", "signed_in": {"selector": "#out"}}),
        target() | {"checks": {"contact": {"every": "15m", "pageurl": PAGE, "fields": {"a": ["b"]}}}},
        {"types": {"image": {"weight": 2}}, "breakers": {"target_misses": 0}},
    ]
    bad = [
        *(target(success=value) for value in ({}, "Thanks", {"status": 99}, {"txet": "a"}, {"json": {"a": []}})),
        *(target(**{key: 7}) for key in ("origins", "type", "ca_file", "strict", "colour")),
        target() | {"checks": {"contact": {"every": "15m", "pageurl": PAGE, "job_id": "a"}}},
        *({"provider": {"threads": value}} for value in (0, "5")),
        {"types": {"audio": {}}},
        {"targets": {"a": {}}},
        {"targets": {"Behörde": {}}},
    ]
    for table in (*good, *bad):
        assert verdicts(table, "pipeline", Settings.model_validate) == (table in good,) * 2, table


def test_the_sample_files_are_valid():
    for path in (ROOT / "pipeline.toml", *ROOT.glob("tests/compat/*/files/*.toml")):
        validate(json.loads(json.dumps(tomllib.loads(path.read_text()), default=str)), "pipeline")
    for job in (
        json.loads((ROOT / "events/job.json").read_text()),
        *json.loads((ROOT / "events/jobs.json").read_text()),
    ):
        validate(job, "job")


def test_the_events_page_shows_valid_events_and_names_every_key():
    page = (ROOT / "docs/reference/job-message.md").read_text()
    examples = [json.loads(block) for block in re.findall(r'```json\n(\{"event_id.*?)```', page, re.DOTALL)]
    assert [example["kind"] for example in examples] == [kind["title"] for kind in published("event")["oneOf"]]
    for example in examples:
        validate(example, "event")
        assert [key for key in example if f"`{key}`" not in page] == []
