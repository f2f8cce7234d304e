"""Runs the commands of docs/how-to/spreadsheet-to-results.md in the current folder, against the simulators."""

import re
import shlex
from pathlib import Path

from captcha_pipeline.config import Settings, load_settings
from tests.cli.terminal import command

PAGE = Path(__file__).parents[2] / "docs/how-to/spreadsheet-to-results.md"
# Only the waits are shortened.
QUICK = "\n[timing]\nfirst_wait = 0.01\npoll_interval = 0.02\n"


def follow_how_to(rig, on_stack=None, before=lambda arguments: None):
    """Each command must succeed, and each `text` block must be what the command before it prints."""
    text = PAGE.read_text().replace("https://portal.example.test/contact", f"{rig.site.url}/recaptcha_v2")
    here, on_aws = text.split("## On AWS")
    Path("filings.csv").write_text(re.search(r"```csv\n(.*?)```", here, re.DOTALL)[1])
    part = on_aws.replace("CaptchaPipeline", on_stack) if on_stack else here
    for language, block in re.findall(r"```(sh|text)\n(.*?)```", part, re.DOTALL):
        if language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                printed = _run(shlex.split(line, comments=True), rig, before)
        else:
            assert [line.split() for line in block.splitlines()] == [line.split() for line in printed.splitlines()]


def _run(line, rig, before):
    program, *arguments = line
    if program == "export":  # the caller exports the simulator's key
        assert arguments[0].startswith("CAPTCHAAI_API_KEY=")
        return ""
    assert program == "captcha-pipeline"
    before(arguments)
    redirect = arguments[-1] if ">" in arguments else None
    result = command(*(arguments[:-2] if redirect else arguments), input=rig.key)
    assert result.exit_code == 0, result.output
    if redirect:
        Path(redirect).write_bytes(result.stdout_bytes)
    if arguments[0] == "init":
        settings = Path("pipeline.toml")
        settings.write_text(settings.read_text().replace(Settings().provider.base_url, rig.provider.url) + QUICK)
        assert load_settings().provider.base_url == rig.provider.url
    return result.stdout
