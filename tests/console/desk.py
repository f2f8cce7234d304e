"""A running console, and what a person does at it."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import openpyxl
import requests
import tomlkit
from playwright.sync_api import expect

from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_console.server import serving

HEADINGS = ["Ref", "Name", "E-mail", "Message", "Our notes"]


@dataclass
class Desk:
    address: str
    workplace: Workplace | None = None

    @property
    def origin(self):
        return self.address.partition("/?")[0]

    def visit(self, page, path="/"):
        page.goto(self.address)
        if path != "/":
            page.goto(self.origin + path)

    @cached_property
    def session(self):
        session = requests.Session()
        session.get(self.address).raise_for_status()
        return session

    @cached_property
    def form_token(self):
        return re.search(r'name="form_token" value="(.*?)"', self.get("/").text)[1]

    def get(self, path, **options):
        return self.session.get(self.origin + path, **options)

    def post(self, path, data=(), **options):
        return self.session.post(self.origin + path, data={"form_token": self.form_token, **dict(data)}, **options)


@contextmanager
def open_desk(place, **options):
    with Workplace(place, **options) as workplace, serving(workplace) as address:
        yield Desk(address, workplace)


def write_settings(folder, rig):
    (path := folder / "pipeline.toml").write_text(tomlkit.dumps(rig.table))
    return path


def write_workbook(path, count):
    book = openpyxl.Workbook()
    book.active.append(HEADINGS)
    for number in range(1, count + 1):
        book.active.append(
            [f"R-{number}", f"Branch {number}", f"b{number}@example.test", f"Return {number}", "private"]
        )
    book.save(path)
    return path


def press(page, name):
    page.get_by_role("button", name=name, exact=isinstance(name, str)).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def upload(page, workbook, pageurl, attachments=()):
    """From any page, as far as the plan, with the columns as they are proposed."""
    follow(page, "File a workbook")
    page.get_by_label("Workbook", exact=True).set_input_files(workbook)
    page.get_by_label("Attachments", exact=True).set_input_files(list(attachments))
    page.get_by_label("Address of the form").fill(pageurl)
    press(page, "Upload")
    press(page, "Show the plan")
