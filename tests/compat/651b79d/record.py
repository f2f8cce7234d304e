"""Writes down what commit 651b79d stores and answers, into this folder. It runs on that commit's code:

git worktree add /tmp/released 651b79d
export PYTHONPATH=/tmp/released/layers/core:/tmp/released/functions:/tmp/released/cli
python tests/compat/651b79d/record.py
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.simulators import Code, KeepPending, Refuse, Reset, SimulatedProvider, SimulatedSite, listener
from captcha_pipeline_cli.state import own_state

from captcha_pipeline import Database, Delivery, Pipeline, Settings, apply_migrations, load_settings
from captcha_pipeline.operations import operate

HERE = Path(__file__).parent
SITE_PORT = 28651  # a job's hash covers its address, so the tests serve the site here too
JOB_FILES = {
    **{name: {} for name in ("jobs.csv", "jobs.json", "jobs.jsonl", "excel.csv", "every-key.jsonl")},
    "unicode-text.txt": {"encoding": "utf-16", "id_column": "order", "pageurl": "https://app.example.test/contact"},
}


def main():
    write("files.json", files())
    bound = listener._bound
    with tempfile.TemporaryDirectory() as scratch, own_state(Path(scratch)) as conninfo:
        provider = SimulatedProvider(threads=2).__enter__()
        with patch.object(listener, "_bound", lambda _: bound(SITE_PORT)):
            site = SimulatedSite(provider).__enter__()
        messages = leave_jobs_in_every_state(conninfo, provider, site)
        (HERE / "database.sql").write_text(dump(conninfo))
        layout = sorted(str(path.relative_to(scratch)) for glob in ("*", "*/*") for path in Path(scratch).glob(glob))
        login = dict(re.findall(r"(user|dbname)=(\w+)", conninfo))
        state = {"site_port": SITE_PORT, "layout": layout, "login": login, "printed": printed(scratch)}
        write("state.json", state | messages)
    os._exit(0)  # two workers are still at their jobs


def files():
    return {
        "jobs": {
            name: {"options": options, "entries": list(JobFile(HERE / "files" / name, **options).entries())}
            for name, options in JOB_FILES.items()
        },
        "settings": {
            path.name: load_settings(path).model_dump(mode="json", exclude_defaults=True)
            for path in sorted((HERE / "files").glob("*.toml"))
        },
    }


def leave_jobs_in_every_state(conninfo, provider, site):
    """Each job is named for what becomes of it. Returns the messages that are then in the queue and in the DLQ."""
    timing = {"first_wait": 0, "poll_interval": 0.05}
    table = {"base_url": provider.url, "threads": 2, "submits_per_second": 1000}
    settings = Settings.model_validate({"provider": table, "timing": timing, "targets": {"site": site.target()}})
    database, wakes, sent = Database(conninfo, 4), [], {}
    apply_migrations(database)
    pipeline = Pipeline(settings, database, provider.key, wakes.extend)

    def deliver(job_id, type="recaptcha_v2", message_id=None, **keys):
        message_id = message_id or job_id
        sent[message_id] = json.dumps(site.job(job_id, type, fields={"name": f"Zoë {job_id}"}) | keys)
        pipeline.process(Delivery(message_id, sent[message_id]))

    def ask(action, **arguments):
        operate(pipeline, {"action": action, **arguments})

    deliver("succeeded")
    deliver("succeeded", message_id="conflict", fields={"name": "Another"})
    deliver("malformed", colour="red")
    for job_id in ("unknown", "resolved"):
        site.inject("post", Reset(after=True), job_id=job_id)
        deliver(job_id)
    ask("resolve", job_id="resolved", decision="posted")
    for job_id in ("failed", "corrected"):
        provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id=job_id)
        deliver(job_id)
    deliver("corrected", message_id="correction", fields={"name": "Correct"})
    site.inject("post", Refuse(), job_id="retry")
    deliver("retry")

    post = site.hold("post", after=True, job_id="posting")
    threading.Thread(target=deliver, args=["posting"], daemon=True).start()
    post.wait()
    provider.inject("submit", KeepPending(), job_id="solving")
    threading.Thread(target=deliver, args=["solving"], daemon=True).start()
    provider.wait_for(lambda: provider.requests("poll", "solving"))

    ask("pause")
    deliver("woken", "turnstile")
    deliver("parked", "recaptcha_v3", not_after="2099-01-01T00:00:00Z")
    deliver("parked-image", "image")
    deliver("cancelled")
    ask("cancel", job_id="cancelled")
    ask("resume")

    [wake] = wakes
    queued = [{"message_id": name, "body": sent[name], "receives": 2} for name in ("retry", "posting", "solving")]
    queued += [{"message_id": "wake", "body": wake}, {"message_id": "new", "body": json.dumps(site.job("new"))}]
    return {"queued": queued, "sent": sent}


def dump(conninfo):
    [program] = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"))[-1:]
    text = subprocess.check_output([program, "--inserts", "--no-owner", conninfo], text=True)
    return "".join(line for line in text.splitlines(True) if not re.match(r"--|\\|SET |$|.*set_config", line))


def printed(state):
    def output(*arguments):
        command = [sys.executable, "-m", "captcha_pipeline_cli", *arguments, "--state", state, "--json"]
        return [json.loads(line) for line in subprocess.check_output(command, cwd=state).splitlines()]

    return {"status": output("status")[0], "show": output("show", "corrected")[0], "results": output("results")}


def write(name, data):
    (HERE / name).write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
