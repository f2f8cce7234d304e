"""Checks on the simulated site, moved a step at a time, and a webhook that hears of them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from captcha_pipeline.config import Settings
from captcha_pipeline.pipeline import Pipeline

INTERVAL = 600


class Webhook(ThreadingHTTPServer):
    """Answers with the statuses in `answers`, then with 200. `received` has every body, and `accepted` those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/s3cr3t"
        self.answers, self.received, self.accepted, self.headers, self.fetches = [], [], [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def incidents(self):
        """Such as "opened site: contact signup"."""
        return [f"{one['incident']} {one['cause']}: {' '.join(one['checks'])}" for one in self.accepted]


class _Hook(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches.append(self.path)
        self.send_response(204)
        self.end_headers()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.server.received.append(body)
        self.server.headers.append(self.headers)
        if status == 200:
            self.server.accepted.append(body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Watch:
    """The form of the check NAME is at /NAME/recaptcha_v2. A check's keys override the usual ones."""

    def __init__(self, rig, webhook, checks):
        self.rig, self.webhook, self.site, self.provider = rig, webhook, rig.site, rig.provider
        self.declare(checks)

    def declare(self, checks, **settings):
        """As after a deploy."""
        rig = self.rig
        tables = {name: self._table(name, keys) for name, keys in checks.items()}
        rig.table |= {"checks": tables, "notify_url": self.webhook.url, **settings}
        rig.settings = Settings.model_validate(rig.table)
        database = rig.pipeline.store.database
        rig.pipeline = self.pipeline = Pipeline(rig.settings, database, rig.key, rig.send_wakes, rig, pulls=True)

    def _table(self, name, keys):
        schedule = {} if "cron" in keys else {"every": f"{INTERVAL}s"}
        return {"pageurl": self.site.url + self.path(name), "fields": {"name": "Check {time}"}, **schedule, **keys}

    def path(self, name):
        return f"/{name}/recaptcha_v2"

    def work(self):
        """Starts what is due, runs it, and counts it."""
        self.pipeline.sweep()
        while self.pipeline.run_next():
            pass
        self.pipeline.sweep()

    def intervals(self, count=1):
        for _ in range(count):
            self.rig.pass_time(INTERVAL)
            self.work()

    def check(self, name):
        [check] = self.rig.operate("checks", name=name)["checks"]
        return check

    def events(self):
        return self.rig.operate("events")["events"]

    def changes(self):
        return [(event["name"], event["status"]) for event in self.events() if event["kind"] == "Check changed"]
