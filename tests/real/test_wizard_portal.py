"""A clerk's sheet, filed by the command line through a real django-formtools wizard behind Django's sign-in."""

import json
import random
import sqlite3
import sys
from contextlib import closing
from hashlib import sha256

import pytest

from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.real.portal_trial import USER, Desk, outcomes, serving, states
from tests.support.postgres import free_port


class Wizard:
    def __init__(self, folder, port, provider):
        self.folder, self.url, self.provider = folder, f"http://127.0.0.1:{port}", provider

    def target(self):
        return {
            "origins": [self.url],
            "authorization": "A Django site on this machine",
            "max_per_minute": 6000,
            "strict": True,
            "next_step": [{"text": "Step 2 of 3"}, {"text": "Step 3 of 3"}],
            "success": {"redirect": "/thanks/"},
            "failure": {"redirect": "/accounts/login/"},
            "invalid": {"selector": ".errorlist"},
            "receipt": "#receipt",
            "sign_in": {
                "pageurl": f"{self.url}/accounts/login/",
                "user": USER,
                "password_env": "PORTAL_PASSWORD",
                "signed_in": {"selector": "#logout"},
            },
        }

    def seen(self, event):
        return [line for line in map(json.loads, (self.folder / "seen.jsonl").open()) if line["event"] == event]

    def end_sessions(self):
        with closing(sqlite3.connect(self.folder / "db.sqlite3", timeout=30)) as database, database:
            database.execute("UPDATE django_session SET expire_date = '2000-01-01'")


@pytest.fixture
def wizard(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("wizard"), free_port()
    (folder / "seen.jsonl").touch()
    with SimulatedProvider(threads=2) as provider:
        command = [sys.executable, "-m", "tests.real.wizard_site", str(port), folder, f"{provider.url}/siteverify"]
        with serving(command, port, provider):
            yield Wizard(folder, port, provider)


@pytest.fixture
def desk(wizard, tmp_path, conninfo):
    desk = Desk(tmp_path, wizard.provider, conninfo)
    desk.declare(portal=wizard.target())
    return desk


def row(desk, wizard, number, **cells):
    (desk.folder / "reports").mkdir(exist_ok=True)
    (desk.folder / f"reports/März {number}.pdf").write_bytes(b"%PDF\r\n--\n" + random.Random(number).randbytes(300_000))
    return {
        "job_id": f"filing-{number}",
        "pageurl": f"{wizard.url}/filing/",
        "Your reference": f"R-{number}",
        "Quarter": "Second quarter",
        "files.Report": f"reports/März {number}.pdf",
        "Employees": str(10 + number),
        "This is correct": "yes",
    } | cells


def test_a_sheet_is_filed_once_under_the_account_though_its_sessions_expire_in_mid_run(wizard, desk):
    desk.write_sheet([row(desk, wizard, number) for number in range(8)])
    assert desk.command("run", "jobs.csv", "--dry-run").returncode == 0
    assert (len(wizard.seen("signed in")), wizard.provider.tasks()) == (1, [])

    result = desk.run_with_an_expiry(8, wizard.end_sessions)

    assert (result.returncode, set(states(result).values())) == (0, {"succeeded"}), result.stderr + result.stdout
    assert sorted(wizard.seen("filed"), key=lambda filing: filing["reference"]) == [
        {
            "event": "filed",
            "user": USER,
            "reference": f"R-{number}",
            "quarter": "q2",
            "employees": 10 + number,
            "agree": True,
            "name": f"März {number}.pdf",
            "sha256": sha256((desk.folder / f"reports/März {number}.pdf").read_bytes()).hexdigest(),
        }
        for number in range(8)
    ]
    assert sorted(line["receipt"] for line in outcomes(result).values()) == [str(number) for number in range(1, 9)]
    assert sorted(line["attempts"] for line in outcomes(result).values()) == [1] * 7 + [2]
    assert wizard.seen("refused") == []


def test_what_a_middle_step_refuses_costs_no_solve(wizard, desk):
    (desk.folder / "notes.txt").write_text("not a PDF")
    (desk.folder / "empty.pdf").touch()
    desk.write_sheet(
        [row(desk, wizard, 1, **{"files.Report": "notes.txt"}), row(desk, wizard, 2, **{"files.Report": "empty.pdf"})]
    )
    lines = outcomes(desk.command("run", "jobs.csv", "--json"))
    assert [lines[f"filing-{number}"]["reason"] for number in (1, 2)] == ["bad_file", "post_invalid"]
    assert "The submitted file is empty" in lines["filing-2"]["site_message"]
    assert (wizard.provider.tasks(), wizard.seen("filed")) == ([], [])


def test_a_wrong_password_is_tried_once_and_the_next_run_files_everything(wizard, desk):
    desk.write_sheet([row(desk, wizard, number) for number in range(4)])
    right, desk.password = desk.password, "last year's password"
    result = desk.command("run", "jobs.csv")
    assert (result.returncode, len(wizard.seen("refused")), wizard.provider.tasks()) == (3, 1, []), result
    assert "sign-in: refused" in result.stdout + result.stderr

    desk.password = right
    assert desk.command("run", "jobs.csv").returncode == 0
    assert (len(wizard.seen("filed")), len(wizard.seen("refused"))) == (4, 1)
    assert "accepted by the site" in desk.command("doctor").stdout
