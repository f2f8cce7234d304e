"""From an address to a results workbook on a real helpdesk, as a clerk would do it in the console."""

from hashlib import sha256
from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline_client.backends.place import Place
from tests.console.conftest import browser, open_tab, page  # noqa: F401
from tests.console.desk import follow, open_desk, press, see
from tests.real.own_environment import Application
from tests.real.portal_trial import PASSWORD, USER
from tests.real.test_guided_filing import NOTES, provider, served, write_workbook  # noqa: F401

pytestmark = pytest.mark.timeout(600)


def set_up(page, url):  # noqa: F811
    page.get_by_label("Address of the form").fill(url)
    page.get_by_label("On what basis").fill("Their letter of 3 March")
    press(page, "Read the form")
    page.get_by_label("User name").fill(USER)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in once")
    press(page, "Finish")


def test_django_helpdesk_behind_a_sign_in_and_recaptcha(page, provider, tmp_path):  # noqa: F811
    helpdesk = Application(tmp_path, "helpdesk_site.py", "django-helpdesk==2.6.1", "django-recaptcha==4.1.0")
    queues = ["Invoices", "Returns", "Invoices"]
    write_workbook(
        ["Queue", "Subject", "Description", "Our notes", "Scan"],
        [
            [queue, f"Invoice {number}", note, "private"]
            for queue, number, note in zip(queues, "789", NOTES, strict=True)
        ],
    )
    scans = sorted(Path().glob("*.pdf"))
    with served(helpdesk, provider, f"{provider.url}/siteverify") as origin, open_desk(Place()) as desk:
        desk.visit(page, "/set-up")
        set_up(page, f"{origin}/tickets/submit/")
        page.get_by_label("Workbook", exact=True).set_input_files("filings.xlsx")
        page.get_by_label("Attachments", exact=True).set_input_files(scans)
        press(page, "Upload")
        choices = {
            "Subject": "Summary of the problem",
            "Description": "Description of your issue",
            "Scan": "files.Attach File",
        }
        for column, field in choices.items():
            page.get_by_label(column, exact=True).select_option(field)
        press(page, "Show the plan")
        press(page, "Try this row only")
        follow(page, "Say what the reply means")
        page.locator("input[value='filed 0']").check()
        page.get_by_label("invoices-1", exact=True).check()
        press(page, "Save the rule")
        press(page, "File the other 2 rows")
        see(page, "Every row is filed.")
        with page.expect_download() as download:
            follow(page, "Download the results")
        download.value.save_as("filed.xlsx")

    headings, *rows = openpyxl.load_workbook("filed.xlsx").active.values
    stored = helpdesk.stored()
    assert [row[headings.index("result.receipt")] for row in rows] == [ticket["reference"] for ticket in stored]
    assert [ticket["files"] for ticket in stored] == [
        [[one.name, sha256(one.read_bytes()).hexdigest()]] for one in scans
    ]
    assert [ticket["values"]["body"].replace("\r\n", "\n") for ticket in stored] == NOTES
    assert "private" not in str(stored)
