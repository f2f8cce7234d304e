"""The cells and the file's own stops, through `run` and through `send`, as a form's site sees them."""

from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import openpyxl
import pytest

from tests.cases.case_site import CaseSite
from tests.cli.aws import EmulatedStack
from tests.cli.terminal import command
from tests.forms.site import running
from tests.sheets.cells import DATES, MONTHS, NUMBERS, REFUSED, TEXTS
from tests.sheets.odd_workbooks import ods_as_excel_saves_it, ods_number, xls_without_a_saved_value
from tests.sheets.workbooks import by_xlsxwriter, with_cells
from tests.support.rig import to_toml


@pytest.fixture(params=["run", "send"])
def desk(request, make_rig, tmp_path, monkeypatch):
    """`file` runs or sends a file, to a form with the controls in `form`, and `posts` is what that site has seen."""
    rig = make_rig()
    site = rig.exits.enter_context(running(CaseSite({"page": ""})))
    target = {"origins": [site.origin], "authorization": "A test's own server", "max_per_minute": 60_000}
    rig.table["targets"] = {"site": target | {"type": "none", "success": {"text": "Thank you"}}}
    rig.settings = type(rig.settings).model_validate(rig.table)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    Path("pipeline.toml").write_text(to_toml(rig.table))
    if request.param == "send":
        monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue("moto_url"))
        stack = EmulatedStack(rig, monkeypatch)
        stack.before_invoke = lambda _: stack.work()
    where = (*stack.flags, "--wait") if request.param == "send" else ("--database-url", rig.conninfo)

    def form(controls):
        inputs = "".join(f'<input name="{name}" type="{kind}" step="any">' for name, kind in controls.items())
        site.case["page"] = f'<form method="post">{inputs}<button>Send</button></form>'

    def file(name, content, *flags, page=("--pageurl", f"{site.origin}/form")):
        Path(name).write_bytes(content)
        return command(request.param, name, *page, *where, *flags)

    return SimpleNamespace(
        form=form, file=file, posts=lambda: [dict(parse_qsl(one.body.decode())) for one in site.posts]
    )


def test_each_cell_reaches_a_text_control_as_shown_and_its_own_control_as_that_takes_it(desk):
    kinds = {"number": NUMBERS, "date": DATES, "month": MONTHS}
    columns = [("text", case[:2], case[2]) for case in (*NUMBERS, *DATES, *MONTHS, *TEXTS)]
    columns += [(kind, case[:2], case[3]) for kind, cases in kinds.items() for case in cases]
    named = {f"c{index}": column for index, column in enumerate(columns)}
    desk.form({name: kind for name, (kind, _, _) in named.items()})
    rows = [["job_id", *map(str.upper, named)], ["a", *(cell for _, cell, _ in columns)]]
    result = desk.file("jobs.xlsx", by_xlsxwriter(rows))
    assert result.exit_code == 0, result.output
    assert desk.posts() == [{name: text for name, (_, _, text) in named.items()}]

    from_excel = ods_as_excel_saves_it([["job_id", "c0"], ["b", ods_number(612205820123, "6.12206E+11")]])
    assert desk.file("jobs.ods", from_excel).exit_code == 0
    assert desk.posts()[1:] == [{"c0": "612205820123"}]


def test_each_stop_names_its_place_and_posts_nothing(desk):
    desk.form({"n": "text", "name": "text"})
    stops = [
        ("a.xlsx", with_cells([case[:2] for case in REFUSED]), [f"cell B{at + 2}: " for at in range(len(REFUSED))]),
        ("b.ods", ods_as_excel_saves_it([["job_id", "n"], ["a", "#N/A"]]), ["cell B2: ", "#N/A"]),
        ("c.xls", xls_without_a_saved_value(), ["cell E5: ", "no saved value"]),
        ("d.xlsx", by_xlsxwriter([["job_id", "n"], ["a", 1], ["b", 5]], hidden=[2]), ["row 3", "--hidden-rows"]),
        ("e.csv", b"job_id,name,n\nR-1,Ada,10\nR-2,Bo,20\nErgebnis,,30\n", ["line 4", "totals"]),
        ("f.csv", b"job_id,name,Our notes\na,Ada,slow payer\n", ["column 3", '--ignore "Our notes"']),
        ("g.csv", "job_id,n,name\u200b\na,1,Ada\n".encode(), [r'no field "name\u200b"']),
    ]
    for name, content, words in stops:
        result = desk.file(name, content)
        assert (name, result.exit_code, [one for one in words if one not in result.stderr]) == (name, 2, []), (
            result.output
        )
    assert desk.posts() == []


def test_a_saved_mapping_stands_for_its_flags_and_the_results_are_the_workbook(desk):
    def week(*rows):
        return by_xlsxwriter([["Ref", "Client", "Sum", "Urgent", "Our notes"], *rows], hidden=[2])

    desk.form({"name": "text", "note": "text", "urgent": "text"})
    flags = [
        "--id-column",
        "ref",
        "--ignore",
        "ref",
        "--ignore",
        "sum",
        "--ignore",
        "our notes",
        "--map",
        "client=name",
    ]
    flags += [
        "--set",
        "note={Sum} EUR",
        "--value",
        "Urgent:Yes=high",
        "--number-format",
        "0,00",
        "--hidden-rows",
        "skip",
    ]
    first = desk.file("one.xlsx", week([1, "Ada", 5, "yes", "slow"], [2, "Bo"]), *flags, "--save-as", "returns")
    assert first.exit_code == 0, first.output
    second = desk.file("two.xlsx", week([3, "Cy", -1.5]), "--as", "returns", "--out", "out.xlsx", page=())
    assert second.exit_code == 0, second.output
    assert desk.posts() == [{"name": "Ada", "note": "5,00 EUR", "urgent": "high"}, {"name": "Cy", "note": "-1,50 EUR"}]
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]][2:6] == [-1.5, None, None, "succeeded"]
    assert (
        'no mapping "retruns" under [sheets]. It has "returns".' in desk.file("two.xlsx", b"", "--as", "retruns").stderr
    )


def test_a_row_that_the_last_release_filed_with_other_text_is_changed_and_not_new(desk):
    """It read -50 in red as 50.00, and a month as a whole date."""
    desk.form({"n": "text"})
    assert desk.file("then.csv", b"job_id,n\na,50.00\n2027-03-04,50.00\n").exit_code == 0
    red = (-50, "0.00;[Red]0.00")
    now = by_xlsxwriter([["job_id", "n"], ["a", red], [(46450, "mm/yy"), red]])
    desk.file("now.xlsx", now, "--out", "out.xlsx")
    assert [row[2].value for row in openpyxl.load_workbook("out.xlsx").active["2:3"]] == ["changed"] * 2
    assert desk.posts() == [{"n": "50.00"}] * 2
