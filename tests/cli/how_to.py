"""Runs the commands of docs/how-to/spreadsheet-to-results.md in the current folder, against the simulators."""

import re
import shlex
from pathlib import Path

import openpyxl

from captcha_pipeline.config import Settings, load_settings
from tests.cli.terminal import command, words
from tests.sheets.workbooks import by_xlsxwriter

PAGE = Path(__file__).parents[2] / "docs/how-to/spreadsheet-to-results.md"
# Only the waits are shortened.
QUICK = "\n[timing]\nfirst_wait = 0.01\npoll_interval = 0.02\n"
FASTER = {"--max-per-minute 30": "--max-per-minute 60000", "up to 30 ": "up to 60,000 "}


def follow_how_to(rig, rows, on_stack=None, before=lambda arguments: None):
    """A command must succeed unless its comment says otherwise, and print the lines of the `text` block after it."""
    text = PAGE.read_text().replace("https://portal.example.test/contact", f"{rig.site.url}/recaptcha_v2")
    for written, here in FASTER.items():
        text = text.replace(written, here)
    here, on_aws = text.split("## On AWS")
    _write_workbook(here, rows)
    part = on_aws.replace("CaptchaPipeline", on_stack) if on_stack else here
    for language, block in re.findall(r"```(sh|text|ini)\n(.*?)```", part, re.DOTALL):
        if language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                printed = _run(line, rig, before)
        elif language == "ini":
            _edit_settings("\n[targets.portal]\n", f"\n[targets.portal]\n{block}")
        else:
            assert [line for line in words(block) if line not in words(printed)] == [], printed


def results_in(path):
    """Each row's result cells, by its id."""
    _title, _header, *rows = openpyxl.load_workbook(path)["Filings"].values
    return {row[0]: row[-5:-1] for row in rows}


def _write_workbook(page, count):
    header, *shown = (
        [cell.strip() for cell in row.split("|")]
        for row in re.findall(r"^\| (.*)\|$", page.partition("\n## ")[0], re.M)
    )
    more = [[f"F-{1001 + at}", f"Client {at}", f"c{at}@example.test", "General"] for at in range(len(shown), count)]
    Path("filings.xlsx").write_bytes(by_xlsxwriter([["Filings for March"], header, *shown, *more], merged=["A1:G1"]))


def _run(line, rig, before):
    program, *arguments = shlex.split(line, comments=True)
    if program == "export":  # the caller exports the simulator's key
        assert arguments[0].startswith("CAPTCHAAI_API_KEY=")
        return ""
    assert program == "captcha-pipeline"
    before(arguments)
    result = command(*arguments, input=rig.key)
    assert result.exit_code == int(line.partition("# exits with")[2] or 0), result.output
    if arguments[0] == "init":
        _edit_settings(f'"{Settings().provider.base_url}"', f'"{rig.provider.url}"\nsubmits_per_second = 1000')
        _edit_settings("\n# [timing]", f"{QUICK}#")
        assert load_settings().provider.base_url == rig.provider.url
    return result.output


def _edit_settings(old, new):
    settings = Path("pipeline.toml")
    settings.write_text(settings.read_text().replace(old, new))
