"""Someone who has no terminal is told which button to press, and never a flag or a command."""

import re
from io import BytesIO
from urllib.parse import urlsplit

import openpyxl
import pytest
from selectolax.lexbor import LexborHTMLParser

from captcha_pipeline.model.states import HoldCause, Reason
from captcha_pipeline.rules import holds
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, HOLD, PAUSE_GATE, TARGET_PAUSE, Gate
from captcha_pipeline.store.gates import UNTIL_RESUMED
from captcha_pipeline_console.advice import reworded
from captcha_pipeline_testing.simulators import Status

TERMINAL = re.compile(r"--[a-z]|`|captcha-pipeline [a-z]")
HEADINGS = ["Ref", "Name", "Notes"]


@pytest.fixture
def desk(rig, make_desk):
    mapping = {"pageurl": f"{rig.site.url}/recaptcha_v2", "id_column": "Ref", "ignore": ["Ref", "Notes"]}
    rig.table["sheets"] = {"weekly": mapping}
    return make_desk(rig)


def upload(desk, file):
    return desk.post("/file", {"mapping": "weekly"}, files={"workbook": file})


def start(desk, plan):
    return desk.post(f"{urlsplit(plan.url).path}/start", {"rows": "rest", "filings_seen": 0})


def words(reply):
    main = LexborHTMLParser(reply.text).css_first("main")
    said = " ".join(main.text(separator=" ").split())
    assert not TERMINAL.search(said), said
    assert [code.text() for code in main.css(".message code, .needs code")] == []
    return said


def workbook(*rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(content := BytesIO())
    return "rows.xlsx", content.getvalue()


def hide_a_row(book):
    book.active.row_dimensions[3].hidden = True


def hide_a_column(book):
    book.active.column_dimensions["B"].hidden = True


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        (workbook(["Ref", "Name"], ["R-1", "A"]), 'The mapping names "Notes", which is no column'),
        (workbook(["Number", "Name", "Notes"], ["R-1", "A", "x"]), "choose the one that identifies a row"),
        (workbook(HEADINGS, ["R-1", "A"], ["R-2", "B"], change=hide_a_row), "Leave the hidden rows out"),
        (workbook(HEADINGS, ["R-1", "A"], change=hide_a_column), "unless you match it with Do not send"),
        (
            workbook(HEADINGS, ["R-1", "A"], change=lambda book: book.copy_worksheet(book.active)),
            "choose the sheet there",
        ),
        (("rows.csv", "Ref,Name,Notes\nR-1,Zoë,x\n".encode("cp1252")), "choose its character set as you upload it"),
    ],
    ids=["lost column", "no ids", "hidden row", "hidden column", "two sheets", "encoding"],
)
def test_a_slip_with_next_weeks_workbook(rig, desk, file, advice):
    assert advice in words(upload(desk, file))
    assert rig.site.posts() == []


def test_a_new_column(rig, desk):
    plan = upload(desk, workbook([*HEADINGS, "Margin"], ["R-1", "A", "x", "9"]))
    assert "choose its field or Do not send" in words(start(desk, plan))
    assert rig.site.posts() == []


def test_a_repeat(rig, desk):
    start(desk, upload(desk, workbook(HEADINGS, ["R-1", "A", "x"])))
    rig.wait_for(rig.results)
    assert "choose Allow repeats" in words(upload(desk, workbook(HEADINGS, ["R-9", "A", "x"])))


def test_a_site_without_a_success_rule(make_rig, make_desk):
    rig = make_rig()
    del rig.table["targets"]["site"]["success"]
    rig.settings = rig.settings.model_validate(rig.table)
    rig.site.inject("post", Status(200, "<h1>Got it</h1>"))
    rig.deliver(rig.site.job())
    assert "no success rule yet. Under To settle, choose Teach the rule." in words(make_desk(rig).get("/"))


@pytest.mark.parametrize(
    ("key", "reason", "cause"),
    [
        *((f"{HOLD}my site", Reason.TARGET_HELD, cause) for cause in (*HoldCause, None)),
        (f"{TARGET_PAUSE}site", Reason.PAUSED, None),
        (PAUSE_GATE, Reason.PAUSED, None),
        (ACCOUNT_GATE, Reason.ACCOUNT_ERROR, None),
    ],
)
def test_each_hold_and_pause(key, reason, cause):
    advice = reworded(holds.remedy(key, Gate(until=UNTIL_RESUMED, reason=reason, detail="", cause=cause)))
    assert ("hoose Resume" in advice, TERMINAL.search(advice)) == (True, None)
