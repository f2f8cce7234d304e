"""Starts watched_sites.py, and puts checks on its forms."""

import json
import sys
from pathlib import Path
from subprocess import PIPE, Popen

from tests.checks.watch import Watch

FIELDS = {"name": "Scheduled check", "email": "form-check@example.test", "message": "Automated check {run_id}"}
RULES = {
    "django": {"type": "turnstile", "success": {"redirect": "/thanks/"}, "failure": {"selector": ".errorlist"}},
    "flask": {"success": {"text": "We've got it"}, "failure": {"selector": ".field-error"}},
}


class RealForms(Popen):
    """The check django3 is on the form of that name, at the site django."""

    def __init__(self, folder):
        line = [sys.executable, Path(__file__).with_name("watched_sites.py"), folder]
        super().__init__(line, stdin=PIPE, stdout=PIPE, text=True)
        self.folder, self.origins = folder, json.loads(self.stdout.readline())
        self._stopped = set()

    def reset(self, rig, webhook):
        self.rig, self.webhook = rig, webhook
        for file in self.folder.iterdir():
            file.unlink()
        for site in list(self._stopped):
            self.server("start", site)
        self.set("siteverify", f"{rig.provider.url}/siteverify")

    def watch(self, checks, *, lookup=False):
        self.rig.table["targets"] = {site: self._target(site, lookup) for site in self.origins}
        pages = {name: f"{self.origins[name.rstrip('0123456789')]}/{name}/" for name in checks}
        tables = {name: {"pageurl": pages[name], "fields": FIELDS, **keys} for name, keys in checks.items()}
        return Watch(self.rig, self.webhook, tables)

    def set(self, name, text):
        (self.folder / name).write_text(text)

    def records(self):
        return (self.folder / "records").read_text().splitlines() if (self.folder / "records").exists() else []

    def server(self, verb, site):
        print(verb, site, file=self.stdin, flush=True)
        self.stdout.readline()
        self._stopped ^= {site}

    def _target(self, site, lookup):
        target = {"origins": [self.origins[site]], "authorization": "Ours", "max_per_minute": 300, **RULES[site]}
        search = {"url": self.origins[site] + "/tickets/?message={fields.message}", "found": {"selector": ".ticket"}}
        return target | ({"lookup": search} if lookup else {})
