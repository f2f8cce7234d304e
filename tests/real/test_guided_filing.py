"""From an address to records on two real applications, as a clerk at a terminal would do it.

No editor is opened, and no selector, field name or rule is typed.
"""

import os
import pty
import re
import select
import subprocess
import sys
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline.config import load_settings
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.cli.terminal import command, json_lines
from tests.real.own_environment import Application
from tests.real.portal_trial import PASSWORD, USER, serving
from tests.support.postgres import free_port
from tests.support.rig import to_toml

pytestmark = pytest.mark.timeout(600)
NOTES = ["Zoë & Sons <b>owe</b> 1,234.50 €", "Two lines,\nas the cell has them", "Thank you: issue 9 created"]


def at_a_terminal(arguments, *answers):
    """Each answer is a question's words and what is typed then. A pattern stands for the number of that option."""
    ours, theirs = pty.openpty()
    program, screen, pending = [sys.executable, "-m", "captcha_pipeline_cli", *arguments], b"", list(answers)
    with subprocess.Popen(program, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        try:
            answered = 0
            with suppress(OSError):  # the program has closed its terminal
                while select.select([ours], [], [], 120)[0] and (more := os.read(ours, 65536)):
                    screen += more
                    new = screen[answered:].decode(errors="replace")
                    if pending and re.search(rf"{re.escape(pending[0][0])}[^\n]*: $", new):
                        typed = pending.pop(0)[1]
                        if isinstance(typed, re.Pattern):
                            typed = re.search(rf"(\d+)\. {typed.pattern}", new)[1]
                        os.write(ours, f"{typed}\n".encode())
                        answered = len(screen)
            process.wait(10)
        finally:
            process.kill()
            os.close(ours)
            print(screen.decode(errors="replace"))
    assert (process.returncode, pending) == (0, [])
    return screen.decode()


@pytest.fixture
def provider(tmp_path, monkeypatch):
    """The settings start with what points the pipeline at the simulated provider, and with nothing else."""
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with SimulatedProvider() as provider:
        monkeypatch.setenv("CAPTCHAAI_API_KEY", provider.key)
        quick = {"provider": {"base_url": provider.url}, "timing": {"first_wait": 0.01, "poll_interval": 0.05}}
        Path("pipeline.toml").write_text(to_toml(quick))
        yield provider


@contextmanager
def served(application, provider, *arguments):
    port = free_port()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with serving(application.serve_command(port, USER, PASSWORD, *arguments), port, provider, **quiet):
        yield f"http://127.0.0.1:{port}"


def write_workbook(headings, rows):
    """Each row ends with a PDF of its own."""
    book = openpyxl.Workbook()
    book.active.append(["job_id", *headings])
    for number, row in enumerate(rows, 1):
        Path(scan := f"scan-{number}.pdf").write_bytes(b"%PDF-1.4\n" + sha256(bytes(number)).digest() * 999)
        book.active.append([f"F-{number}", *row, scan])
    book.save("filings.xlsx")


def file_the_workbook(url, reference, monkeypatch):
    """Returns the receipts in the results, and the records."""
    screen = at_a_terminal(
        ["init", "--url", url],
        ("On what basis", "Their letter of 3 March"),
        ("A short name", "partner"),
        ("The account", USER),
        ("Its password", PASSWORD),
        ("For how many days", "30"),
        ("How often", ""),
    )
    assert PASSWORD not in screen + Path("pipeline.toml").read_text()
    monkeypatch.setenv("PARTNER_PASSWORD", PASSWORD)
    at_a_terminal(
        ["run", "filings.xlsx", "--pageurl", url, "--out", "filed.xlsx"],
        ("What does that mean", re.compile("Filed")),
        ("How should the next", ""),
        ("Which is the site's reference", re.compile(f"{reference},")),
    )
    print(Path("pipeline.toml").read_text())
    headings, *rows = openpyxl.load_workbook("filed.xlsx").active.values
    assert command("record", "--from", "filings.xlsx", "--out", "filed.html").exit_code == 0
    records = json_lines(command("record", "--from", "filings.xlsx", "--json"))
    return [row[headings.index("result.receipt")] for row in rows], records


def assert_that_records_are_what_was_stored(records, stored):
    assert len(stored) == len(NOTES)
    for record, theirs in zip(records, stored, strict=True):
        sent = {value["name"]: value["value"] for value in record["values"]}
        assert {name: sent[name] for name in theirs["values"]} == {
            name: value.replace("\r\n", "\n") for name, value in theirs["values"].items()
        }
        assert [[file["name"], file["sha256"]] for file in record["files"]] == theirs["files"]
        assert (record["state"], record["account"], record["source_file"]) == ("succeeded", USER, "filings.xlsx")
        assert theirs["account"] == USER


def test_roundup(tmp_path, provider, monkeypatch):
    roundup = Application(tmp_path, "roundup_site.py", "roundup==2.6.0")
    rows = [
        [f"Invoice {number}", priority, note]
        for number, priority, note in zip("789", ["bug", "wish", "urgent"], NOTES, strict=True)
    ]
    write_workbook(["Title", "Priority", "Change Note", "files.File"], rows)
    with served(roundup, provider) as origin:
        receipts, records = file_the_workbook(f"{origin}/issue?@template=item", "issue1", monkeypatch)
    stored = roundup.stored()
    assert receipts == [f"issue{issue['reference']}" for issue in stored]
    assert_that_records_are_what_was_stored(records, stored)
    assert provider.tasks() == []


def test_django_helpdesk_behind_recaptcha(tmp_path, provider, monkeypatch):
    helpdesk = Application(tmp_path, "helpdesk_site.py", "django-helpdesk==2.6.1", "django-recaptcha==4.1.0")
    rows = [
        [queue, f"Invoice {number}", note]
        for queue, number, note in zip(["Invoices", "Returns", "Invoices"], "789", NOTES, strict=True)
    ]
    write_workbook(["Queue", "Summary of the problem", "Description of your issue", "files.Attach File"], rows)
    with served(helpdesk, provider, f"{provider.url}/siteverify") as origin:
        receipts, records = file_the_workbook(f"{origin}/tickets/submit/", "invoices-1", monkeypatch)
    stored = helpdesk.stored()
    assert receipts == [ticket["reference"] for ticket in stored] == ["invoices-1", "returns-2", "invoices-3"]
    assert_that_records_are_what_was_stored(records, stored)
    assert load_settings().targets["partner"].success.text == "Ticket Opened Via Web by"  # less "Acme now"
    assert [check.outcome for check in provider.requests("siteverify")] == ["OK"] * len(NOTES)
    assert not any(ticket["secret"] in str(records) + Path("filed.html").read_text() for ticket in stored)
