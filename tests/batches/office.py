"""A clerk's folder, from which a sheet is filed with `run` or with `send`."""

import csv
from pathlib import Path

from tests.cli.aws import EmulatedStack
from tests.cli.terminal import command
from tests.support.rig import to_toml

RESULTS = ("result.state", "result.reason", "result.receipt")


class Office:
    def __init__(self, rig, monkeypatch, folder, how):
        """`how` is run, on a database; send, to an emulated stack; or default, which gives `run` no place."""
        self.rig, self.how, self.page = rig, how, f"{rig.site.url}/recaptcha_v2"
        monkeypatch.chdir(folder)
        monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
        self.command, self.where = "run", ("--database-url", rig.conninfo) if how == "run" else ()
        if how == "send":
            self.stack = EmulatedStack(rig, monkeypatch)
            self.stack.before_invoke = lambda event: event["action"] == "find_jobs" and self.work()
            self.command, self.where = "send", self.stack.flags

    def work(self):
        self.stack.work()
        while self.rig.wakes:
            self.rig.deliver(self.rig.wakes.pop(0))

    def file(self, sheet, *flags, name="jobs.csv", out="out.csv"):
        """`sheet` is the text of a CSV file, or None for a file that is there already."""
        Path("pipeline.toml").write_text(to_toml(self.rig.table))
        if sheet is not None:
            Path(name).write_text(sheet)
        out_flags = ("--out", out) if out and "--dry-run" not in flags else ()
        return command(self.command, name, "--pageurl", self.page, *self.where, *out_flags, *flags)

    def leave_waiting(self, sheet, *flags):
        """Files a sheet while the site's robots.txt refuses the client, and then lets it in again."""
        self.rig.site.robots = "User-agent: captcha-pipeline\nDisallow: /\n"
        assert self.file(sheet, *flags, out="held.csv").exit_code == 3
        self.rig.site.robots = None
        self.rig.pipeline.robots = type(self.rig.pipeline.robots)(5)
        assert command("resume", *self.where).exit_code == 0

    def filed(self):
        """What the site has accepted: each post's name."""
        return sorted(post.value("name") for post in self.rig.site.accepted())


def rows_in(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def results_in(name="out.csv"):
    """By each row's name: its state, reason and receipt."""
    return {row["name"]: tuple(row[heading] for heading in RESULTS) for row in rows_in(name)}
