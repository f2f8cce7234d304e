"""Small sites that behave as real form software does. README.md describes their format."""

import json
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from urllib.parse import parse_qs

import pytest

from captcha_pipeline import Database, Folder, Listener, Pipeline, Settings
from captcha_pipeline_hosts.local.resources import sweeping
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.cases.case_site import CaseSite
from tests.forms.site import running
from tests.support.local_queue import LocalQueue, local_workers
from tests.support.rig import TIMING

CASES = [
    pytest.param(case, id=f"{file.stem}-{name}")
    for file in sorted(Path(__file__).parent.glob("*.toml"))
    for name, case in tomllib.loads(file.read_text(encoding="utf-8")).items()
]
CHECKS_OF_A_POST = {"post", "sent", "not_sent", "token_in", "bytes", "cookie"}
CHECKS = {"state", "states", "reason", "detail", "posts", "solves", "stored", "provider_told", *CHECKS_OF_A_POST}


class Ends(Listener):
    def __init__(self):
        self.changes = SimpleQueue()

    def job_changed(self, change):
        if change.state in ("succeeded", "failed", "unknown") or change.reason == "target_held":
            self.changes.put(change)


@pytest.fixture(scope="module")
def provider():
    with SimulatedProvider() as simulated:
        yield simulated


def run_jobs(site, provider, conninfo, folder):
    """The change that ended each job."""
    case = site.case
    target = {"origins": [site.origin], "authorization": "A test's own server", "max_per_minute": 60_000}
    target |= {"success": {"text": "Thank you"}} | tomllib.loads(case.get("target", ""))
    plan = {"base_url": provider.url, "threads": provider.threads, "submits_per_second": 1000}
    settings = Settings.model_validate({"provider": plan, "timing": TIMING, "targets": {"site": target}})
    jobs = case.get("jobs") or [case.get("job") or json.loads(case.get("job_json", "{}"))]
    queue, listener, ends = LocalQueue(settings.timing.visibility_timeout), Ends(), []
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(conninfo, 2)))
        pipeline = Pipeline(settings, database, provider.key, queue.send_wakes, listener, files=Folder(folder))
        stack.enter_context(sweeping(pipeline))
        stack.enter_context(local_workers(pipeline, queue, 1))
        for number, job in enumerate(jobs):
            queue.send([json.dumps({"job_id": f"job-{number}", "pageurl": f"{site.origin}/form", **job})])
            while (change := listener.changes.get(timeout=60)).job_id != f"job-{number}":
                pass
            ends.append(change)
    return ends


@pytest.mark.parametrize("case", CASES)
def test_the_site_sees_what_the_case_expects(case, provider, migrated_conninfo, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", "open-sesame")
    for name, content in case.get("files", {}).items():
        (tmp_path / name).write_text(content)
    bought_before = len(provider.tasks())
    with running(CaseSite(case)) as site:
        ends = run_jobs(site, provider, migrated_conninfo, tmp_path)
    tokens = [task.answer for task in provider.tasks()[bought_before:]]

    expect, last = {"posts": 1, "solves": 1} | site.case["expect"], ends[-1]
    assert expect.keys() <= CHECKS
    if "states" in expect:
        assert [end.state for end in ends] == expect["states"], last.detail
    else:
        assert last.state in expect["state"], last.detail
    assert last.reason == expect.get("reason", last.reason), last.detail
    assert expect.get("detail", "") in (last.detail or "")
    if "provider_told" in expect:
        assert provider.tasks()[-1].parameters["pageurl"] == expect["provider_told"]
    for key, seen in {"posts": site.posts, "solves": tokens, "stored": site.stored}.items():
        allowed = expect.get(key, len(seen))
        assert len(seen) in (allowed if isinstance(allowed, list) else [allowed]), key
    if len(site.posts) > expect.get("post", 0):
        check_post(site.posts[expect.get("post", 0)], expect, tokens, case.get("charset", "utf-8"))


def check_post(post, expect, tokens, charset):
    sent = parse_qs(post.body.decode("latin-1"), keep_blank_values=True, encoding=charset)
    for name, value in expect.get("sent", {}).items():
        assert sent.get(name) == (value if isinstance(value, list) else [value])
    assert not sent.keys() & set(expect.get("not_sent", ()))
    for text in expect.get("bytes", ()):
        assert text.encode() in post.body
    if "token_in" in expect:
        assert sent[expect["token_in"]][0] in tokens
    if "cookie" in expect:
        assert post.headers.get("Cookie", "").encode("latin-1") == expect["cookie"].encode()
