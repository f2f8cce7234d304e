"""One database does not know what another has filed, so the user's index of filings stops a batch in a new place."""

import os
import shutil
from pathlib import Path

import pytest

from captcha_pipeline_hosts.local.state import DEFAULT_STATE

SHEET = "job_id,name\n1,Al\n"
NEXT_WEEK = "job_id,name\n1,Al\n2,Bo\n"


def move_to(folder):
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    return folder.resolve()


@pytest.fixture
def office(make_office, folders, tmp_path):
    """It has filed one row from the folder week-1."""
    office = make_office("default")
    office.first = move_to(tmp_path / "week-1")
    assert office.file(SHEET).exit_code == 0
    return office


def test_a_new_folder_stops_and_names_the_old_one(office, tmp_path):
    move_to(tmp_path / "week-2")
    result = office.file(NEXT_WEEK)
    assert (result.exit_code, DEFAULT_STATE.exists(), office.filed()) == (2, False, ["Al"])
    assert f"add --state {office.first / DEFAULT_STATE}\n" in result.stderr
    assert office.file(NEXT_WEEK, "--state", office.first / DEFAULT_STATE).exit_code == 0
    assert office.filed() == ["Al", "Bo"]


def test_a_copy_of_the_folder_goes_on_and_the_original_then_stops(office, folders, tmp_path):
    copy = move_to(folders.copy(office.first, tmp_path / "copy"))
    assert office.file(NEXT_WEEK, out=None).exit_code == 0
    move_to(office.first)
    result = office.file(NEXT_WEEK, out=None)
    assert (result.exit_code, office.filed()) == (2, ["Al", "Bo"])
    assert f"add --state {copy / DEFAULT_STATE}\n" in result.stderr


def test_a_state_folder_that_was_deleted_stops_until_a_person_starts_afresh(office):
    shutil.rmtree(DEFAULT_STATE)
    result = office.file(SHEET)
    assert (result.exit_code, "moved, deleted or replaced" in result.stderr, office.filed()) == (2, True, ["Al"])
    assert office.file("job_id,name\n2,Bo\n", "--state", DEFAULT_STATE, out=None).exit_code == 0
    assert office.file("job_id,name\n3,Cy\n", out=None).exit_code == 0


def test_another_site_is_not_stopped(office, make_office, tmp_path):
    other = make_office("default")
    move_to(tmp_path / "other")
    assert other.file(SHEET).exit_code == 0


def test_send_after_run_stops_once_and_run_after_send_stops(make_office, folders):
    office = make_office("send")
    on_stack = (office.command, office.where)
    office.command, office.where = "run", ()
    assert office.file(SHEET, out=None).exit_code == 0

    office.command, office.where = on_stack
    result = office.file(NEXT_WEEK, out=None)
    assert (result.exit_code, office.stack.take_messages()) == (2, [])
    assert f"from the state folder {Path.cwd().resolve() / DEFAULT_STATE}." in result.stderr
    assert office.file("job_id,name\n2,Bo\n", "--allow-repeats", "--wait", out=None).exit_code == 0
    assert office.file("job_id,name\n3,Cy\n", "--wait", out=None).exit_code == 0

    office.command, office.where = "run", ()
    result = office.file(NEXT_WEEK, out=None)
    assert (result.exit_code, f"from the stack {office.stack.name}." in result.stderr) == (2, True)
    assert office.filed() == ["Al", "Bo", "Cy"]
