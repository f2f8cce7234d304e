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
from captcha_pipeline_cli.main import cli
from captcha_pipeline_cli.views.job_report import COLUMNS
from captcha_pipeline_hosts.local.state import DEFAULT_STATE, visit_state
from captcha_pipeline_testing.simulators import Reset, Status
from tests.cli.how_to import follow_how_to, results_in
from tests.cli.terminal import command

REFERENCE = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text()
SHEET_FLAGS = "--id-column --pageurl --encoding --sheet --ignore --map --set --date-format --files-dir"
SECTIONS = dict(re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", REFERENCE, re.DOTALL | re.MULTILINE))


def test_the_reference_has_a_section_for_each_command():
    assert list(SECTIONS) == list(cli.commands)


@pytest.mark.parametrize("name", cli.commands)
def test_the_reference_gives_a_commands_flags_and_no_others(name):
    synopsis = re.search(r"```\n(.*?)```", SECTIONS[name], re.DOTALL)[1]
    synopsis = synopsis.replace("WHERE", "STACK --state --database-url").replace("STACK", "--stack --profile --region")
    synopsis = synopsis.replace("SHEET", SHEET_FLAGS)
    options = [one for one in cli.commands[name].params if isinstance(one, click.Option) and not one.hidden]
    assert set(re.findall(r"--[a-z-]+", synopsis)) == {option.opts[0] for option in options}


@pytest.mark.parametrize("name", cli.commands)
def test_each_help_has_an_example_that_the_command_takes(name):
    _, example_name, *arguments = shlex.split(command(name, "--help").stdout.partition("Example:\n")[2].splitlines()[0])
    arguments = arguments[: arguments.index(">")] if ">" in arguments else arguments
    subcommand = cli.commands[example_name]
    _, left_over, _ = subcommand.make_parser(click.Context(subcommand)).parse_args(arguments)
    assert (example_name, left_over) == (name, [])


def test_the_reference_gives_each_admin_action_with_its_keys_and_each_column():
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*?)\|", REFERENCE.partition("## Admin events")[2], re.MULTILINE))
    assert {action: set(re.findall(r"`(\w+)`", keys)) for action, keys in rows.items()} == {
        action: set(operation.model_fields) for action, operation in ACTIONS.items()
    }
    assert [column for column in COLUMNS if f"`{column}`" not in SECTIONS["results"]] == []
    assert list(cli.commands["results"].params[0].type.choices) == list(State)


def test_help_imports_nothing_slow():
    code = "import sys, captcha_pipeline_cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"boto3", "bs4", "psycopg", "pydantic", "requests", "rich"}.isdisjoint(loaded)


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
