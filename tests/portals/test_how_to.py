"""The portal how-to's commands, against the simulated portal."""

import re
import shlex
from hashlib import sha256
from pathlib import Path

from captcha_pipeline_testing.simulators import Reset
from tests.cli.terminal import command
from tests.portals.portal import PASSWORD
from tests.support.rig import to_toml

HOW_TO = Path(__file__).parents[2] / "docs/how-to/portal.md"


def test_the_how_to_files_its_sheet(make_portal_rig, tmp_path, monkeypatch):
    rig = make_portal_rig()
    text = HOW_TO.read_text().partition("## On a stack")[0].replace("https://portal.example.test", rig.site.url)
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PORTAL_PASSWORD", PASSWORD)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    quick = to_toml({name: rig.table[name] for name in ("provider", "timing")})
    Path("pipeline.toml").write_text(quick + dict(blocks)["toml"].replace("minute = 30", "minute = 60000"))
    Path("filings.csv").write_text(dict(blocks)["csv"])
    Path("reports").mkdir()
    for month in ("march", "april"):
        Path(f"reports/{month}.pdf").write_text(month)
    rig.site.inject("post", lambda _: Reset(after=True) if rig.site.filings() else None)  # for the lookup to settle

    filed = []
    for line in "".join(block for language, block in blocks if language == "sh").splitlines():
        program, *arguments = shlex.split(line)
        if program != "export":
            result = command(*arguments, *(() if "--dry-run" in arguments else ("--database-url", rig.conninfo)))
            assert result.exit_code == 0, result.output
            filed.append(len(rig.site.filings()))

    assert filed == [0, 0, 0, 1, 2]
    assert [(filing.fields["note2"], filing.files["report"]) for filing in rig.site.filings()] == [
        ("First filing", [("march.pdf", sha256(b"march").hexdigest())]),
        ("", [("april.pdf", sha256(b"april").hexdigest())]),
    ]
    assert rig.job("F-1002").reason == "looked_up"
