"""What a run does about columns that its form has no field for."""

from pathlib import Path

import pytest

from captcha_pipeline.config import load_settings

SUCCESS = 'success = { text = "We have your claim" }'
MAPPING = """[sheets.returns]
pageurl = "{page}"
id_column = "Ref"
ignore = ["Our notes"]
set = {{ note = "{{Date}}: {{Amount}} EUR" }}  # ours"""
SHEET = "Ref,Date,Amount,Our notes{}\nR-1,4 March,12,pays late{}\n"


def run(desk, sheet, *flags):
    Path("returns.csv").write_text(sheet)
    return desk.command("run", "returns.csv", "--as", "returns", *flags)


@pytest.mark.parametrize("first", [["--dry-run"], []])
def test_a_saved_mappings_id_and_set_columns_need_no_field_of_their_own(desk, first):
    desk.declare(SUCCESS, MAPPING.format(page=f"{desk.site.origin}/form"))
    assert run(desk, SHEET.format(",Private", ",x"), *first).exit_code != 0
    assert (load_settings().sheets["returns"].ignore, desk.site.posts) == (("Our notes",), [])
    before = Path("pipeline.toml").read_bytes()
    for flags in (first, []):
        result = run(desk, SHEET.format("", ""), *flags)
        assert result.exit_code == 0, result.output
        assert (Path("pipeline.toml").read_bytes() == before) is bool(flags)
    assert load_settings().sheets["returns"].ignore == ("Our notes", "Ref", "Date")  # the form has an Amount
    [post] = desk.site.posts
    assert [text in post.body for text in (b"4 March: 12 EUR", b"\n12\r", b"R-1", b"late")] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("heading", ["Receipt", "files.Receipt"])
def test_a_column_of_attachments_that_matches_no_control_stops_and_is_told_the_control(desk, heading):
    desk.declare(SUCCESS)
    Path("a.pdf").write_bytes(b"%PDF")
    result = desk.run(f"job_id,Amount,{heading}", "A,1,a.pdf")
    assert (result.exit_code, f'--map "{heading}=files.f6"' in result.stderr, desk.ends()) == (2, True, [])


def test_a_sheet_with_no_column_of_its_form_stops(desk):
    desk.declare(SUCCESS)
    assert (desk.run("job_id,Kunde", "A,1").exit_code, desk.ends()) == (2, [])
