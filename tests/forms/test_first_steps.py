"""`init`, `check` and `doctor`, from a URL to a target and a job sheet."""

import csv
import re
import shlex
from pathlib import Path

import openpyxl
import pytest

from captcha_pipeline.config import load_settings
from tests.cli.terminal import command, json_lines, words
from tests.forms.site import form, redirect, reply

PAGE = """<script src=/recaptcha/api.js?render=K></script><form action=/find><input name=q></form>
<form id=claim method=post action=/send enctype=multipart/form-data>
<label>Policy number *<input name=f_1 required></label>
<label>Type <select name=f_2><option value=''>Pick<option value=7>Flood<option value=8>Fire</select></label>
<label>Town <input name=home></label><label>Town <input name=work></label>
<label>=1+1 <input name=f_3></label><label>Size;=2+2 <input name=f_4></label>
<label><input type=checkbox name=f_5 value=1> I agree</label>
<label>Photo <input type=file name=f_6></label>
<input type=hidden name=plugin[recaptcha]><input type=hidden name=csrf value=private><button>Send</button></form>"""
HEADINGS = ["job_id", "Policy number", "fields.Type", "home", "work", "fields.=1+1", "f_4", "I agree", "files.Photo"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(url, *flags):
    result = command("init", "--url", url, "--authorization", "Our own site", "--success", "Thank you", *flags)
    assert result.exit_code == 0, result.output
    [target] = load_settings().targets.values()
    return result, target


def test_init_proposes_the_target_from_its_page(site):
    site.routes["/form"] = reply(PAGE + "<p hidden>Thank you</p>")
    result, target = init(f"{site.origin}/form?id=1&x=2")
    assert (target.type, target.form, target.token_field) == ("recaptcha_v3", "#claim", "plugin[recaptcha]")
    assert target.paths == ("/form",)
    assert not target.invalid.status
    assert [(request.method, request.path) for request in site.requests[1:]] == [("GET", "/form?id=1&x=2")]
    assert {"f_1 Policy number text required", "f_2 Type select 7 (Flood) | 8 (Fire)"} <= set(words(result.stdout))
    assert "success already matches the blank page" in result.stdout
    assert 'action = "submit"' in result.stdout
    assert f"captcha-pipeline check '{site.origin}/form?id=1&x=2' --template" in result.stdout
    assert "private" not in result.output + Path("pipeline.toml").read_text()


def test_a_form_with_no_captcha_and_two_buttons_is_filed_as_init_says_and_with_no_key(site, conninfo):
    buttons = "<input type=submit name=_save value=Save><input type=submit name=_more value='Save and add'>"
    page = f"<form method=post action=/send>{buttons}<input name=ref><input name=rows-__prefix__-item>{buttons}"
    site.routes |= {"/form": reply(page), "/send": reply("Thank you")}
    result, _ = init(url := f"{site.origin}/form")
    assert re.search(r"Warning: .* 2 buttons that could send it .* --set LABEL=true", result.stdout)
    assert "A job may call them: ref\n" in result.stdout

    Path("jobs.csv").write_text("job_id,ref\n1,R1\n")
    ran = command("run", "jobs.csv", "--pageurl", url, "--set", "Save=true", "--database-url", conninfo)
    assert ran.exit_code == 0, ran.output
    assert [post.fields for post in site.posts] == [[("_save", "Save"), ("ref", "R1"), ("rows-__prefix__-item", "")]]

    Path("jobs.csv").write_text("job_id,ref,type\n2,R2,none\n3,R3,turnstile\n")
    refused = command("run", "jobs.csv", "--pageurl", url, "--database-url", conninfo)
    assert (refused.exit_code, "CAPTCHAAI_API_KEY is not set" in refused.stderr) == (2, True)


def test_init_contacts_nothing_until_the_authorization_is_stated(site):
    assert command("init", "--url", f"{site.origin}/form", "--success", "Thank you", input="").exit_code == 2
    init(f"{site.origin}/form", "--offline")
    assert site.requests == []


@pytest.mark.parametrize("cause", ["answered 503", "outside the target", 'headed "Log in"', "2 forms", "robots.txt"])
def test_init_writes_its_file_though_the_form_cannot_be_read(site, elsewhere, cause):
    site.routes |= {
        "answered 503": {"/form": reply(status=503)},
        "outside the target": {"/form": redirect(elsewhere.origin)},
        'headed "Log in"': {"/form": reply("<h1>Log in</h1>")},
        "2 forms": {"/form": reply(form() + form())},
        "robots.txt": {"/robots.txt": reply("User-agent: captcha-pipeline\nDisallow: /")},
    }[cause]
    result, target = init(f"{site.origin}/form")
    assert cause in result.stderr
    assert (target.type, elsewhere.requests) == (None, [])


def headings_in(sheet):
    if sheet.suffix == ".csv":
        return list(csv.reader(sheet.read_text("utf-8-sig").splitlines()))
    return list(map(list, openpyxl.load_workbook(sheet).active.values))


def test_check_names_what_the_target_lacks_and_writes_sheets_that_fit_the_form(site, conninfo):
    site.routes["/form"], url = reply(PAGE), f"{site.origin}/form"
    init(url, "--offline")
    for sheet in (Path("jobs.xlsx"), Path("jobs.csv")):
        result = command("check", url, "--template", sheet, "--database-url", conninfo)
        assert (result.exit_code, headings_in(sheet)) == (0, [HEADINGS])
    lists = openpyxl.load_workbook("jobs.xlsx").active.data_validations.dataValidation
    assert [rule.formula1 for rule in lists if rule.type == "list"] == ['"Flood,Fire"', '"yes,no"']

    lacking = [line for line in result.stdout.splitlines() if line.startswith("  ")]
    assert len(lacking) == 3
    Path("pipeline.toml").write_text("\n".join([Path("pipeline.toml").read_text(), *lacking]))
    Path("a.png").write_bytes(b"picture")
    with sheet.open("a") as file:
        file.write("1,00420,Fire,a,b,c,d,yes,a.png\n")
    advice = shlex.split(result.stderr.partition("then: captcha-pipeline")[2])
    assert advice[-2:] == ["--database-url", "URL"]
    advice[-2:] = []
    assert [line["fits"] for line in json_lines(command(*advice, "--dry-run", "--json"))] == [True]
    assert site.posts == []


@pytest.mark.parametrize(
    ("name", "advice"), [("pipeline.toml", ".csv or .xlsx"), ("mine.csv", "exists"), ("absent/a.csv", "no folder")]
)
def test_a_template_that_cannot_be_written_is_refused_before_the_page_is_loaded(site, name, advice):
    init(f"{site.origin}/form", "--offline")
    Path("mine.csv").write_text("mine")
    result = command("check", f"{site.origin}/form", "--template", name)
    assert (result.exit_code, advice in result.stderr) == (2, True)
    assert (site.requests, Path("mine.csv").read_text()) == ([], "mine")


def test_doctor_warns_of_a_rule_that_goes_by_status_alone(make_rig):
    rules = {
        "success": [{"text": "Thank you"}, {"status": 200}],
        "invalid": {"status": 422},
        "failure": {"status": 302},
    }
    findings = make_rig(target=rules).operate("doctor")["findings"]
    warnings = [finding["detail"].split()[0] for finding in findings if finding["level"] == "warning"]
    assert warnings == ["success", "failure"]
