"""The console as a command: beside a running worker, and as the demo."""

import signal
import subprocess
import sys

from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_hosts.local.state import own_state
from tests.cli.terminal import command
from tests.console.desk import Desk, follow, open_desk, press, see, upload, write_settings, write_workbook


def test_it_files_on_a_state_folder_that_another_command_owns(page, rig, tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    place = Place(state=tmp_path / "state", config=write_settings(tmp_path, rig))
    with own_state(place.state), open_desk(place) as desk:
        desk.visit(page)
        upload(page, write_workbook(tmp_path / "rows.xlsx", 2), f"{rig.site.url}/recaptcha_v2")
        press(page, "File all 2 rows")
        see(page, "Every row is filed.")
    assert sorted(post.job_id for post in rig.site.posts()) == ["R-1", "R-2"]


def test_a_read_only_console_on_a_folder_without_state_says_so_and_makes_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command("console", "--read-only")
    assert (result.exit_code, "holds no state" in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_the_demo_has_jobs_checks_and_a_workbook_and_leaves_nothing_behind(page, tmp_path):
    arguments = [sys.executable, "-m", "captcha_pipeline_cli", "demo", "--console"]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            Desk(demo.stdout.readline().strip()).visit(page)
            see(page, "may or may not have been filed")
            follow(page, "Checks")
            see(page, "newsletter")
            follow(page, "File a workbook")
            follow(page, "returns.xlsx")
            press(page, "Show the plan")
            press(page, "Try this row only")
            see(page, "The next row, R-1002")
        finally:
            demo.send_signal(signal.SIGINT)
    assert (demo.returncode, list(tmp_path.iterdir())) == (0, [])
