"""A clerk sets a form up in a real browser, and goes on to file at it."""

from hashlib import sha256

import openpyxl
import pytest
import tomlkit
from playwright.sync_api import expect

from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.console.desk import follow, open_desk, press, see, upload
from tests.portals.portal import PASSWORD, USER, SimulatedPortal
from tests.support.rig import TIMING


@pytest.fixture
def portal():
    with SimulatedProvider() as provider, SimulatedPortal(provider, steps=1) as started:
        yield started


@pytest.fixture
def desk(portal, migrated_conninfo, tmp_path, monkeypatch):
    """It starts with no key, and with settings that name only the simulated provider."""
    monkeypatch.chdir(tmp_path)
    for variable in ("CAPTCHAAI_API_KEY", "PARTNER_PASSWORD"):
        monkeypatch.setenv(variable, "")  # so that what the console sets is undone
    settings = tomlkit.dumps({"provider": {"base_url": portal.provider.url}, "timing": TIMING})
    (tmp_path / "pipeline.toml").write_text("# The team's own words\n" + settings)
    with open_desk(Place(database_url=migrated_conninfo)) as opened:
        yield opened


def write_workbook_with_scans(folder):
    book = openpyxl.Workbook()
    book.active.append(["Reference", "Report"])
    for number in (1, 2, 3):
        book.active.append([f"R-{number}", f"scan {number}.pdf"])
        (folder / f"scan {number}.pdf").write_bytes(b"%PDF-1.4 number " + bytes([48 + number]))
    book.save(folder / "rows.xlsx")
    return folder / "rows.xlsx", sorted(folder.glob("*.pdf"))


def test_from_an_address_through_a_sign_in_and_a_lesson_to_the_filing_record(page, portal, desk, tmp_path, monkeypatch):
    desk.visit(page, "/set-up")
    page.get_by_label("Address of the form").fill(f"{portal.url}/file")
    press(page, "Read the form")
    expect(page.get_by_role("alert")).to_contain_text("on what basis")
    assert portal.requests() == []

    page.get_by_label("On what basis").fill("Partner agreement, section 4")
    page.get_by_text("Its name, pace and pages").click()
    page.get_by_label("A name for it").fill("partner")
    page.get_by_label("The most filings a minute").fill("6000")
    press(page, "Read the form")
    page.get_by_label("User name").fill(USER)
    page.get_by_label("Password").fill("a slip")
    press(page, "Sign in once")
    expect(page.get_by_role("alert")).to_be_visible()
    assert (len(portal.sign_ins()), "a slip" in page.content()) == (1, False)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in once")
    see(page, "PARTNER_PASSWORD")
    page.get_by_label("Days to keep").fill("30")
    press(page, "Finish")
    page.get_by_label("CaptchaAI key").fill(portal.provider.key)
    press(page, "Use this key")

    workbook, scans = write_workbook_with_scans(tmp_path)
    upload(page, workbook, f"{portal.url}/file", scans[:2])
    see(page, "scan 3.pdf")
    assert str(desk.workplace.uploads.folder) not in page.content()
    page.get_by_text("Add missing attachments").click()
    page.get_by_label("Attachments", exact=True).set_input_files(scans[2])
    press(page, "Add these files")
    press(page, "Try this row only")
    follow(page, "Say what the reply means")
    assert page.locator("input:checked").count() == 0
    page.locator("input[value='filed 0']").check()
    receipt = page.locator("input[name=reference]").first
    receipt.check()
    first_receipt = receipt.get_attribute("value")
    press(page, "Save the rule")
    monkeypatch.setenv("PARTNER_PASSWORD", "")  # as in the next console
    page.reload()
    page.get_by_label(f"Password of {USER}").fill("another slip")
    sign_ins = len(portal.sign_ins())
    press(page, "Use this password")
    see(page, "Load the form again")
    page.reload()
    assert len(portal.sign_ins()) == sign_ins + 1
    page.get_by_text("Enter another password").click()
    page.get_by_label(f"Password of {USER}").fill(PASSWORD)
    press(page, "Use this password")
    press(page, "File the other 2 rows")
    see(page, "Every row is filed.")
    see(page, first_receipt)

    follow(page, "Filing record")
    see(page, "Partner agreement, section 4")
    digests = [sha256(scan.read_bytes()).hexdigest() for scan in scans]
    for digest in digests:
        see(page, digest)
    assert sorted((filing.user, *filing.files["report"]) for filing in portal.filings()) == [
        (USER, (scan.name, digest)) for scan, digest in zip(scans, digests, strict=True)
    ]
    settings = (tmp_path / "pipeline.toml").read_text()
    assert ("# The team's own words" in settings, PASSWORD in settings, portal.provider.key in settings) == (
        True,
        False,
        False,
    )
