"""Every page passes axe in both colour schemes, and fits a window of 400 px."""

from pathlib import Path

from tests.console.desk import see
from tests.console.tour import bad_morning, tour

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
FIND = """async (rules) => (await axe.run(rules ? {runOnly: rules} : {})).violations
    .filter((one) => ["serious", "critical"].includes(one.impact))
    .map((one) => `${one.id}: ${one.nodes[0].html}`)"""


def test_axe_finds_nothing_serious_and_no_page_is_wider_than_a_phone(page, rig, moto_url, tmp_path):
    desk = rig.exits.enter_context(bad_morning(rig, tmp_path, moto_url))
    page.context.add_init_script(path=AXE)
    found = {}
    for name in tour(page, desk, rig, tmp_path):
        page.wait_for_load_state()
        assert page.title().startswith("Not found") == (name == "error"), name
        problems = page.evaluate(FIND, None)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 400, "height": 800})
        problems += page.evaluate(FIND, ["color-contrast", "link-in-text-block", "scrollable-region-focusable"])
        if (width := page.evaluate("document.documentElement.scrollWidth")) > 400:
            problems.append(f"{width} px wide")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 900})
        found[name] = problems
    assert len(found) == 21
    assert {name: problems for name, problems in found.items() if problems} == {}


def test_the_keyboard_alone_pauses_the_pipeline(page, rig, make_desk):
    make_desk(rig).visit(page)
    for key in ("Tab", "Enter", "Tab", "Enter"):  # the link past the navigation, then the first button
        page.keyboard.press(key)
    see(page, "The pipeline is paused")
    assert rig.operate("status")["paused"]
