"""`run`, as a real process."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import psycopg
import pytest

from captcha_pipeline_hosts.local.postgres import LocalPostgres
from captcha_pipeline_testing.simulators import Code, KeepPending, Reset
from tests.support.rig import to_toml

PATIENT = {"http_timeout": 60, "visibility_timeout": 3600}


class Terminal:
    def __init__(self, rig, folder, exits):
        self.rig, self.folder, self._exits = rig, folder, exits
        self.own_database = ("--database-url", rig.conninfo)  # quicker than a new state folder
        self.postgres = LocalPostgres(folder / "state" / "postgres")
        (folder / "pipeline.toml").write_text(to_toml(rig.table))

    def write(self, *jobs):
        (self.folder / "jobs.jsonl").write_text("".join(json.dumps(job) + "\n" for job in jobs))

    def start(self, *flags, key=None, file="jobs.jsonl", **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "captcha_pipeline_cli", "run", file, "--json", *flags],
            cwd=self.folder,
            env=os.environ | {"CAPTCHAAI_API_KEY": self.rig.key if key is None else key} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._exits.enter_context(process)
        self._exits.callback(process.kill)
        return process

    def end(self, process):
        """The exit status, and each job's state and reason."""
        output, self.errors = process.communicate(timeout=90)
        assert "Traceback" not in self.errors
        self.lines = [json.loads(line) for line in output.splitlines()]
        return process.returncode, [f"{line['state']} {line['reason']}" for line in self.lines]

    def run(self, *flags, **how):
        return self.end(self.start(*flags, **how))


@pytest.fixture
def terminal(make_rig, tmp_path):
    with ExitStack() as exits:
        made = Terminal(make_rig(simulate={"threads": 2}, timing=PATIENT), tmp_path, exits)
        yield made
    if made.postgres.is_running:
        made.postgres.stop(immediate=True)


def test_a_file_runs_to_its_end_and_a_second_run_repeats_nothing(terminal):
    site, provider = terminal.rig.site, terminal.rig.provider
    provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"), job_id="z")
    site.inject("post", Reset(after=True), job_id="y")
    terminal.write(*(site.job(name) for name in "zyxw"))
    ends = ["failed bad_sitekey", "unknown post_unconfirmed", "succeeded accepted", "succeeded accepted"]

    assert terminal.run(*terminal.own_database) == (1, ends)
    assert terminal.lines[2] == {
        "job_id": "x",
        "state": "succeeded",
        "reason": "accepted",
        "http_status": 200,
        "attempts": 1,
        "receipt": site.reference("x"),
        "site_message": None,
        "detail": None,
    }
    assert terminal.run(*terminal.own_database) == (1, ends)
    assert len(provider.submits()) == 4
    assert terminal.run(*terminal.own_database, "--retry-failed") == (1, ["succeeded accepted", *ends[1:]])
    assert sorted(post.job_id for post in site.posts()) == ["w", "x", "y", "z"]


def test_a_fixed_row_corrects_a_failed_job_and_conflicts_with_one_that_succeeded(terminal):
    site = terminal.rig.site
    first = [site.job("a", pageurl="https://shop.example.test/"), site.job("b")]
    terminal.write(*first)
    assert terminal.run(*terminal.own_database) == (1, ["failed undeclared_target", "succeeded accepted"])
    terminal.write(site.job("a"), site.job("b", fields={"name": "other"}))
    assert terminal.run(*terminal.own_database) == (1, ["succeeded accepted", "failed conflict"])
    terminal.write(*first)
    assert terminal.run(*terminal.own_database, "--retry-failed") == (1, ["failed replaced", "succeeded accepted"])
    assert [post.job_id for post in site.posts()] == ["b", "a"]


def test_a_wrong_key_pauses_and_the_next_run_goes_on(terminal):
    site = terminal.rig.site
    terminal.write(*(site.job() for _ in range(8)))
    assert terminal.run(*terminal.own_database, key="0" * 32) == (3, ["waiting account_error"] * 8)
    assert len(terminal.rig.provider.requests()) <= 2
    assert terminal.run(*terminal.own_database) == (0, ["succeeded accepted"] * 8)
    assert {line["attempts"] for line in terminal.lines} == {1}


@pytest.mark.parametrize(
    ("second_job", "flags", "key", "complaint"),
    [
        ({"job_id": "b", "page_url": "x"}, (), None, "Did you mean pageurl?"),
        (None, (), "", "CAPTCHAAI_API_KEY"),
        (None, ("--config", "missing.toml"), None, "missing.toml"),
        (None, ("--database-url", "nonsense hunter2"), None, "--database-url"),
    ],
)
def test_a_mistake_starts_nothing(terminal, second_job, flags, key, complaint):
    terminal.write(terminal.rig.site.job(), second_job or terminal.rig.site.job())
    assert terminal.run(*flags, key=key) == (2, [])
    assert complaint in terminal.errors
    assert "hunter2" not in terminal.errors
    assert not terminal.rig.site.requests()


def test_after_kill_9_a_new_run_finishes_without_waiting_for_leases(conninfo, terminal):
    site, provider = terminal.rig.site, terminal.rig.provider
    posting = site.hold("post", job_id="posting", after=True)
    provider.inject("submit", KeepPending(), job_id="solving")
    provider.inject("submit", KeepPending(), job_id="solving too")
    terminal.write(*(site.job(name) for name in ("posting", "solving", "solving too")))
    first = terminal.start("--state", "state", DATABASE_URL=conninfo)
    posting.wait(timeout=60)
    provider.wait_for(lambda: len({poll.job_id for poll in provider.polls()}) == 3)

    assert terminal.run("--state", "state") == (2, [])
    assert "in use by another run" in terminal.errors

    first.kill()
    first.wait()
    polls = len(provider.polls())
    second = terminal.start("--state", "state")
    provider.wait_for(lambda: len(provider.polls()) > polls + 4, 60)  # the killed run's tasks still hold the plan
    assert len(provider.tasks()) == 3
    provider.finish()
    assert terminal.end(second) == (1, ["unknown worker_lost", "succeeded accepted", "succeeded accepted"])
    assert (len(site.posts()), provider.peak_weight) == (3, 2)
    assert not terminal.postgres.is_running
    with psycopg.connect(conninfo) as untouched:
        assert untouched.execute("SELECT to_regclass('captcha_jobs')").fetchone() == (None,)


def test_ctrl_c_lets_the_jobs_in_flight_finish_and_leaves_no_postgres(terminal):
    site, provider = terminal.rig.site, terminal.rig.provider
    provider.inject("submit", KeepPending(), times=2)
    terminal.write(*(site.job() for _ in range(5)))
    process = terminal.start("--state", "state")
    provider.wait_for(lambda: len(provider.tasks()) == 2, 60)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert any("in flight" in line for line in process.stderr)
    provider.finish()

    status, ends = terminal.end(process)
    assert (status, sorted(end.split()[0] for end in ends)) == (1, ["succeeded"] * 2 + ["waiting"] * 3)
    assert not terminal.postgres.is_running
    assert terminal.run("--state", "state") == (0, ["succeeded accepted"] * 5)
    assert len(site.posts()) == 5


def test_a_second_ctrl_c_still_leaves_whole_results(terminal):
    site, provider, out = terminal.rig.site, terminal.rig.provider, terminal.folder / "out.csv"
    provider.inject("submit", KeepPending(), job_id="slow")
    rows = "".join(f"{name},{site.job(name)['pageurl']}\n" for name in ("quick", "slow"))
    (terminal.folder / "jobs.csv").write_text(f"job_id,pageurl\n{rows}")
    process = terminal.start(*terminal.own_database, "--out", out, file="jobs.csv")
    assert any("quick: succeeded" in line for line in process.stderr)
    provider.wait_for(lambda: provider.tasks("slow"), 60)
    process.send_signal(signal.SIGINT)
    assert any("in flight" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert terminal.end(process) == (130, [])
    assert [line.split(",")[2] for line in out.read_text().splitlines()] == ["result.state", "succeeded", "solving"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_results_and_no_copy_or_postgres(terminal, number):
    site, provider = terminal.rig.site, terminal.rig.provider
    provider.inject("submit", KeepPending(), times=2)
    rows = "".join(f"{name},{site.url}/recaptcha_v2,{name}\n" for name in "abcdef")
    (terminal.folder / "jobs.csv").write_text(f"job_id,pageurl,name\n{rows}")
    (temporary := terminal.folder / "tmp").mkdir()
    process = terminal.start("--state", "state", "--out", "out.csv", file="jobs.csv", TMPDIR=str(temporary))
    provider.wait_for(lambda: len(provider.tasks()) == 2, 60)
    process.send_signal(number)
    assert any("in flight" in line for line in process.stderr)
    provider.finish()

    assert (terminal.end(process)[0], terminal.postgres.is_running) == (1, False)
    states = [line.split(",")[3] for line in (terminal.folder / "out.csv").read_text().splitlines()[1:]]
    assert sorted(states) == ["succeeded"] * len(site.accepted()) + ["waiting"] * 4
    left = {path.name for path in [*terminal.folder.iterdir(), *temporary.iterdir()]}
    assert left == {"jobs.csv", "out.csv", "pipeline.toml", "state", "tmp"}


def test_a_terminal_that_is_closed_still_gets_its_results(terminal):
    site, provider = terminal.rig.site, terminal.rig.provider
    provider.inject("submit", KeepPending())
    (terminal.folder / "jobs.csv").write_text(f"job_id,pageurl\na,{site.url}/recaptcha_v2\n")
    window, inside = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "captcha_pipeline_cli", "run", "jobs.csv", "--out", "out.csv", *terminal.own_database],
        cwd=terminal.folder,
        env=os.environ | {"CAPTCHAAI_API_KEY": terminal.rig.key},
        **dict.fromkeys(("stdin", "stdout", "stderr"), inside),
    )
    with process:
        provider.wait_for(provider.tasks, 60)
        os.close(window)
        os.close(inside)
        process.send_signal(signal.SIGHUP)
        provider.finish()
        process.wait(60)
    assert ",succeeded,accepted," in (terminal.folder / "out.csv").read_text()
