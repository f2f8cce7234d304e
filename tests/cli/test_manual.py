"""The help and the manual tell of the commands that exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import openpyxl
import pytest

from captcha_pipeline.model.states import State
from captcha_pipeline.operations.actions import ACTIONS
from captcha_pipeline_client.job_export import COLUMNS
from captcha_pipeline_hosts.local.state import DEFAULT_STATE, visit_state
from captcha_pipeline_testing.simulators import Reset, Status
from tests.cli.command_reference import PAGE, current_page, every_command
from tests.cli.how_to import follow_how_to, results_in
from tests.cli.terminal import command

COMMANDS = dict(every_command())


def test_the_reference_is_the_commands_own_help():
    assert PAGE.read_text() == current_page(), "run `make generated`"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_that_the_command_takes(name):
    words = name.split()
    example = shlex.split(command(*words, "--help").stdout.partition("Example:\n")[2].splitlines()[0])
    arguments = example[1 + len(words) : example.index(">") if ">" in example else None]
    _, left_over, _ = COMMANDS[name].make_parser(click.Context(COMMANDS[name])).parse_args(arguments)
    assert (example[1 : 1 + len(words)], left_over) == (words, [])


def test_the_reference_gives_each_sampled_admin_action_with_its_keys():
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", PAGE.read_text().partition("## Admin events")[2], re.MULTILINE))
    sampled = [path.stem.removeprefix("admin-") for path in (Path(__file__).parents[2] / "events").glob("admin-*.json")]
    assert {action: set(re.findall(r"`(\w+)`", keys)) for action, keys in rows.items()} == {
        action: set(ACTIONS[action].model_fields) for action in sampled
    }


def test_results_names_each_state_and_column():
    assert [column for column in COLUMNS if column not in COMMANDS["results"].help] == []
    assert list(COMMANDS["results"].params[0].type.choices) == list(State)


def test_help_imports_nothing_slow():
    code = "import sys, captcha_pipeline_cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"boto3", "flask", "psycopg", "pydantic", "requests", "rich"}.isdisjoint(loaded)


def test_the_how_to_leads_from_a_workbook_to_results(rig, tmp_path, monkeypatch):
    def act_as_the_clerk(arguments):
        if arguments[0] == "doctor":  # one start of Postgres serves all the commands
            rig.exits.enter_context(visit_state(tmp_path / DEFAULT_STATE, create=True))
        if arguments[:2] == ["run", "results.xlsx"]:
            assert results_in("results.xlsx")["F-1042"] == ("failed", "post_invalid", None, refusal)
            book = openpyxl.load_workbook("results.xlsx")
            book.active["C44"] = "corrected@example.test"
            book.save("results.xlsx")

    refusal = "This email address is not registered."
    rig.site.inject("post", Status(422, f'<p role="alert">{refusal}</p><input aria-invalid="true">'), job_id="F-1042")
    rig.site.inject("post", Reset(), job_id="F-1177")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    follow_how_to(rig, rows=300, before=act_as_the_clerk)

    ids = [f"F-{number}" for number in range(1001, 1301)]
    assert results_in("results-2.xlsx") == {
        one: ("succeeded", "accepted", rig.site.reference(one), None) for one in ids
    }
    assert sorted(post.job_id for post in rig.site.accepted()) == ids
    assert rig.site.accepted("F-1042")[0].value("email") == "corrected@example.test"
    assert not any(post.value("Notes") or post.value("result.state") for post in rig.site.posts())
