"""Writes down what commit f3f46e6 stores and answers, into this folder. It runs on that commit's code and packages:

git worktree add /tmp/released f3f46e6
uv run --project /tmp/released python tests/compat/f3f46e6/record.py
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from captcha_pipeline.admin.operations import operate
from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.local.state import own_state
from captcha_pipeline_cli.simulators import Code, KeepPending, Refuse, Reset, SimulatedProvider, SimulatedSite, Status

from captcha_pipeline import Database, Delivery, Pipeline, Settings, apply_migrations, load_settings

HERE = Path(__file__).parent
SITE_PORT = 28652  # a job's hash covers its address, so the tests serve the site here too
PAGE = {"pageurl": "https://portal.example.test/filings"}
JOB_FILES = {
    "every-key.jsonl": {},
    "mapped.csv": {
        **PAGE,
        "id_column": "Ref",
        "ignore": ["Our notes"],
        "renames": {"Full name": "name"},
        "constants": {"office": "North"},
    },
    **{f"office.{kind}": PAGE for kind in ("xlsx", "xls", "ods")},
}


def main():
    write("files.json", files())
    with tempfile.TemporaryDirectory() as scratch, own_state(Path(scratch)) as conninfo:
        provider = SimulatedProvider(threads=3).__enter__()
        site = SimulatedSite(provider, port=SITE_PORT).__enter__()
        messages = leave_work_in_every_state(conninfo, provider, site)
        (HERE / "database.sql").write_text(dump(conninfo))
        layout = sorted(str(path.relative_to(scratch)) for glob in ("*", "*/*") for path in Path(scratch).glob(glob))
        login = dict(re.findall(r"(user|dbname)=(\w+)", conninfo))
        write("state.json", {"site_port": SITE_PORT, "layout": layout, "login": login, **messages, **printed(scratch)})
    os._exit(0)  # two workers are still at their jobs


def files():
    return {
        "jobs": {
            name: {"options": options, "entries": list(JobFile(HERE / "files" / name, **options).entries())}
            for name, options in JOB_FILES.items()
        },
        "settings": {
            path.name: load_settings(path).model_dump(mode="json", exclude_unset=True)
            for path in sorted((HERE / "files").glob("*.toml"))
        },
    }


def leave_work_in_every_state(conninfo, provider, site):
    """Each job is named for what becomes of it. Returns its settings, and the messages that are then in the queue."""
    lookup = {"url": site.url + "/search?ref={job_id}", "found": {"text": "Received"}}
    tables = {
        "targets": {
            "site": site.target(),
            "held": site.target(paths=["/held"]),
            "searchable": site.target(paths=["/searchable"], lookup=lookup),
        },
        "checks": {
            name: {"pageurl": f"{site.url}/{name}/recaptcha_v2", "every": "1d", "failures_before_alarm": 1}
            for name in ("working", "broken")
        },
    }
    table = {"base_url": provider.url, "threads": 3, "submits_per_second": 1000}
    timing = {"first_wait": 0, "poll_interval": 0.05}
    unheard = "http://127.0.0.1:9/notices"  # so a notice is left to send
    settings = Settings.model_validate({"provider": table, "timing": timing, "notify_url": unheard, **tables})
    database, wakes, sent = Database(conninfo, 4), [], {}
    apply_migrations(database)
    pipeline = Pipeline(settings, database, provider.key, wakes.extend)

    def deliver(job_id, type="recaptcha_v2", message_id=None, under="", **keys):
        message_id = message_id or job_id
        job = site.job(job_id, type, fields={"name": f"Zoë {job_id}"}, metadata={"order": job_id})
        job |= {key: job[key].replace(site.url, site.url + under) for key in ("pageurl", "submit_url")}
        sent[message_id] = json.dumps(job | keys)
        pipeline.process(Delivery(message_id, sent[message_id]))

    def ask(action, **arguments):
        operate(pipeline, {"action": action, **arguments})

    deliver("succeeded")
    deliver("succeeded", message_id="conflict", fields={"name": "Another"})
    deliver("malformed", colour="red")
    for job_id, under in (("unknown", ""), ("resolved", ""), ("looked-for", "/searchable")):
        site.inject("post", Reset(after=True), job_id=job_id)
        deliver(job_id, under=under)
    ask("resolve", job_id="resolved", decision="posted", receipt="By phone")
    for job_id in ("failed", "corrected"):
        provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id=job_id)
        deliver(job_id)
    deliver("corrected", message_id="correction", fields={"name": "Correct"})

    checker = Pipeline(settings, database, provider.key, None, pulls=True)
    site.inject("page", lambda request: Status(500) if "broken" in request.path else None, times=None)
    checker.sweep()
    while checker.run_next():
        pass
    checker.sweep()

    ask("pause", target="held")
    deliver("held", under="/held")
    site.inject("post", Refuse(), job_id="retry")
    deliver("retry")
    post = site.hold("post", after=True, job_id="posting")
    threading.Thread(target=deliver, args=["posting"], daemon=True).start()
    post.wait()
    provider.inject("submit", KeepPending(), job_id="solving")
    threading.Thread(target=deliver, args=["solving"], daemon=True).start()
    provider.wait_for(lambda: provider.requests("poll", "solving"))

    ask("pause")
    wakes.clear()
    deliver("woken", "turnstile")
    deliver("parked", "recaptcha_v3", not_after="2099-01-01T00:00:00Z")
    deliver("cancelled")
    ask("cancel", job_id="cancelled")
    ask("resume")
    ask("pause", target="held")

    queued = [{"message_id": name, "body": sent[name], "receives": 2} for name in ("retry", "posting", "solving")]
    queued += [{"message_id": f"wake-{number}", "body": wake} for number, wake in enumerate(wakes)]
    queued += [{"message_id": "new", "body": json.dumps(site.job("new"))}]
    return {"tables": tables, "queued": queued, "sent": sent}


def dump(conninfo):
    [program] = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"))[-1:]
    text = subprocess.check_output([program, "--inserts", "--no-owner", conninfo], text=True)
    return "".join(line for line in text.splitlines(True) if not re.match(r"--|\\|SET |$|.*set_config", line))


def printed(state):
    def output(*arguments):
        command = [sys.executable, "-m", "captcha_pipeline_cli", *arguments, "--state", state, "--json"]
        return [json.loads(line) for line in subprocess.check_output(command, cwd=state).splitlines()]

    shown = {"show": output("show", "corrected")[0], "looked_for": output("show", "looked-for")[0]}
    lists = {name: output(name) for name in ("results", "events")}
    return {"printed": {"status": output("status")[0], **shown, **lists}}


def write(name, data):
    (HERE / name).write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
