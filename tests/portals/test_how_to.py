"""The portal how-to's commands, against the simulated portal."""

import re
import shlex
from hashlib import sha256
from pathlib import Path

from tests.cli.terminal import command
from tests.portals.portal import PASSWORD
from tests.support.rig import to_toml

HOW_TO = Path(__file__).parents[2] / "docs/how-to/portal.md"


def test_the_how_to_files_its_sheet_and_writes_its_records(make_portal_rig, tmp_path, monkeypatch):
    rig = make_portal_rig({"steps": 1})
    text = HOW_TO.read_text().partition("\n## On a stack")[0].replace("https://portal.example.test", rig.site.url)
    blocks = re.findall(r"```(\w+)\n(.*?)```", text.replace("\\\n", ""), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PORTAL_PASSWORD", PASSWORD)
    monkeypatch.setenv("CAPTCHAAI_API_KEY", rig.key)
    Path("pipeline.toml").write_text(to_toml({name: rig.table[name] for name in ("provider", "timing")}))
    Path("filings.csv").write_text(dict(blocks)["csv"])
    Path("reports").mkdir()
    for month in ("march", "april"):
        Path(f"reports/{month}.pdf").write_text(month)

    filed, output = [], ""
    for line in "".join(block for language, block in blocks if language == "sh").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program != "export":
            result = command(*arguments, "--database-url", rig.conninfo)
            assert result.exit_code == int(line.partition("# exits with")[2] or 0), result.output
            filed.append(len(rig.site.filings()))
            output += result.output

    assert filed == [0, 1, 1, 1, 2, 2, 2, 2]
    assert dict(blocks)["text"].partition("\n\n")[0] in output
    digests = [sha256(month).hexdigest() for month in (b"march", b"april")]
    assert [digest for filing in rig.site.filings() for _, digest in filing.files["report"]] == digests
    assert all(fact in Path("filings.html").read_text() for fact in [*digests, "ACME-18", "F-000002", "acme-filings"])
    assert "F-000002" in Path("filed.csv").read_text()
