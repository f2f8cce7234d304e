"""Guided `init`: sign-ins, existing settings, names, checks and kept values."""

from pathlib import Path

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Rule, load_settings
from captcha_pipeline_client.set_up.names import target_name
from captcha_pipeline_client.settings_file import set_keys
from tests.cli.terminal import command
from tests.forms.site import Site, form, redirect, reply, running
from tests.portals.portal import PASSWORD, USER

SETTINGS = Path("pipeline.toml")
SIGN_IN_FORM = "<form method=post action=/session><input name=u><input type=password name=p>{}</form>"
MINE = """# Ours, by hand
[targets.first]
origins = ["https://first.example.test"]   # the old portal
authorization = "Ours"

# The second one is paid for by Sales.
[targets.second]
origins = ["https://second.example.test"]
authorization = "Ours"

[provider]
threads = 9
"""


def init(url, *flags, **options):
    return command("init", "--url", url, "--authorization", "Their letter", *flags, **options)


def only_target():
    [target] = load_settings().targets.values()
    return target


def test_a_person_is_asked_for_all_that_a_portal_needs_and_it_is_signed_in_to_once(portal, at_a_terminal):
    answers = [f"{portal.url}/file", "Their letter", "acme", USER, PASSWORD, "30", "1h", "T-{run_id}"]
    result = command("init", input="\n".join(answers) + "\n")
    assert result.exit_code == 0, result.output
    target, check = load_settings().targets["acme"], load_settings().checks["acme"]
    assert (target.sign_in.pageurl, target.sign_in.user) == (f"{portal.url}/login", USER)
    assert (target.sign_in.signed_in, target.type, target.record_days) == (
        Rule(selector='a[href*="logout"]'),
        "none",
        30,
    )
    assert (check.every, check.fields) == ("1h", {"Reference": "T-{run_id}"})
    assert ([one.accepted for one in portal.sign_ins()], portal.posts()) == ([True], [])
    assert "Export it as ACME_PASSWORD" in result.stdout
    assert "personal data" in result.stderr
    assert PASSWORD not in result.output + SETTINGS.read_text()


def test_flags_answer_every_question_and_a_second_init_changes_nothing(portal, at_a_terminal, monkeypatch, conninfo):
    monkeypatch.setenv("MINE", PASSWORD)
    flags = ["--name", "acme", "--record-days", "0", "--check-every", "1d", "--check-value", "reference=a=b"]
    assert init(f"{portal.url}/file", *flags, "--user", USER, "--password-env", "MINE", input="").exit_code == 0
    written = SETTINGS.read_text()
    again = init(f"{portal.url}/file", *flags, "--database-url", conninfo, input="")
    assert (again.exit_code, SETTINGS.read_text()) == (0, written)
    assert "A job may call them: Reference" in again.stdout
    assert load_settings().checks["acme"].fields == {"reference": "a=b"}


@pytest.mark.parametrize("signed_out", ["redirect", "blank", 403])
def test_a_wrong_password_reaches_the_site_once_and_the_right_one_completes_the_target(portal, monkeypatch, signed_out):
    portal.signed_out = signed_out
    flags = ["--user", USER, "--sign-in-url", f"{portal.url}/login"]
    monkeypatch.setenv("FILE_PASSWORD", "wrong")
    refused = init(f"{portal.url}/file", *flags)
    assert (refused.exit_code, "did not sign you in" in refused.stderr) == (2, True)
    assert (len(portal.sign_ins()), only_target().sign_in) == (1, None)
    monkeypatch.setenv("FILE_PASSWORD", PASSWORD)
    assert init(f"{portal.url}/file", *flags).exit_code == 0
    assert (len(portal.sign_ins()), only_target().sign_in.user) == (2, USER)


@pytest.mark.parametrize(
    ("answer", "sign_in_page"),
    [
        (redirect("/login?realm=partners&next=%2Fform"), "/login?realm=partners"),
        (reply(SIGN_IN_FORM.format(""), 403), "/form"),
        (reply("<p>Members only. <a href=/login>Sign in</a>"), "/login"),
    ],
)
def test_a_sign_in_is_noticed_however_the_site_asks_for_it(site, answer, sign_in_page):
    site.routes |= {"/form": answer, "/login": reply(SIGN_IN_FORM.format(""))}
    result = init(f"{site.origin}/form", input="")
    assert f"behind a sign-in, at {site.origin}{sign_in_page}\n" in result.stderr
    assert (result.exit_code, site.posts, only_target().type) == (2, [], None)


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        (SIGN_IN_FORM.format('<div class="g-recaptcha" data-sitekey="K"></div>'), "asks for a CAPTCHA"),
        (SIGN_IN_FORM.format("").replace("/session", "https://elsewhere.example.test/"), "outside the target"),
    ],
)
def test_no_password_is_sent_where_a_job_would_not_send_it(site, monkeypatch, login, cause):
    site.routes |= {"/form": redirect("/login"), "/login": reply(login)}
    monkeypatch.setenv("FORM_PASSWORD", "secret")
    result = init(f"{site.origin}/form", "--user", "ada")
    assert (result.exit_code, cause in result.stderr, site.posts) == (2, True, [])


def test_an_open_form_beside_a_sign_in_needs_no_account(site):
    site.routes["/form"] = reply(f"<nav>{SIGN_IN_FORM.format('')}</nav>" + form("<textarea name=note></textarea>"))
    result = init(f"{site.origin}/form")
    assert (result.exit_code, only_target().type, only_target().sign_in) == (0, "recaptcha_v2", None)
    assert "--user NAME" in result.stderr


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_further_target_leaves_the_settings_as_they_were(site, encode):
    SETTINGS.write_bytes(encode(MINE))
    SETTINGS.chmod(0o600)
    assert init(f"{site.origin}/form").exit_code == 0
    assert SETTINGS.read_bytes().startswith(encode(MINE).removeprefix(b"\xef\xbb\xbf"))
    assert (list(load_settings().targets), SETTINGS.stat().st_mode & 0o777) == (["first", "second", "form"], 0o600)
    assert [path.name for path in Path().iterdir()] == ["pipeline.toml"]


def test_a_new_key_goes_above_the_comment_of_the_next_table():
    SETTINGS.write_text(MINE)
    set_keys(SETTINGS, ("targets", "first"), {"receipt": {"url": r"/(\d+)"}})
    assert SETTINGS.read_text() == MINE.replace('"Ours"\n\n#', "\"Ours\"\nreceipt = { url = '/(\\d+)' }\n\n#")
    with pytest.raises(UserError, match="record_days"):
        set_keys(SETTINGS, ("targets", "first"), {"record_days": -1})
    assert load_settings().targets["first"].record_days == 0


def test_a_target_of_a_whole_site_is_not_given_the_keys_of_one_page(site):
    SETTINGS.write_text(before := f'[targets.all]\norigins = ["{site.origin}"]\nauthorization = "Their letter"\n')
    assert "covers other pages too" in init(f"{site.origin}/form").stdout
    assert SETTINGS.read_text() == before
    assert init(f"{site.origin}/form", "--name", "claims").exit_code == 0
    assert load_settings().targets["claims"].type == "recaptcha_v2"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--check-value", "Emial=a@example.test"], "Did you mean Email?"),
        ([], "needs a value for Email"),
        (["--check-value", "Email=a@example.test", "--check-every", "often"], 'such as "15m"'),
    ],
)
def test_a_check_that_could_never_pass_is_not_added(site, flags, advice):
    site.routes["/form"] = reply(form("<label>Email <input name=e required></label>"))
    result = init(f"{site.origin}/form", "--check-every", "1h", *flags)
    assert (result.exit_code, advice in result.stderr, load_settings().checks) == (2, True, {})


@pytest.mark.parametrize(
    ("url", "taken", "name"),
    [
        ("https://www.acme.com/contact", [], "acme"),
        ("https://portal.acme.co.uk/", [], "portal-acme"),
        ("https://acme.com/claims/new.php", ["acme"], "acme-claims-new"),
        ("http://127.0.0.1:8080/tickets/submit/", [], "tickets-submit"),
        ("http://localhost/", ["local"], "local-2"),
    ],
)
def test_a_target_is_named_after_its_site(url, taken, name):
    assert target_name(Url.parse(url), taken) == name


def test_another_site_is_contacted_only_once_a_person_has_declared_it(site, at_a_terminal):
    with running(Site()) as other:
        site.routes["/form"] = redirect(f"{other.origin}/form")
        flags = ["--name", "ours", "--record-days", "0", "--check-every", "never"]
        declined = init(f"{site.origin}/form", *flags, input="\n")
        assert (f"--origin {other.origin}" in declined.stderr, other.requests) == (True, [])
        assert init(f"{site.origin}/form", *flags, input="y\n").exit_code == 0
    assert (only_target().origins, only_target().type) == ((site.origin, other.origin), "recaptcha_v2")


def test_a_password_that_was_not_exported_is_asked_for_at_a_terminal(
    portal, at_a_terminal, monkeypatch, migrated_conninfo
):
    page = f"{portal.url}/file"
    monkeypatch.setenv("ACME_PASSWORD", PASSWORD)
    init(
        page, "--name", "acme", "--user", USER, "--record-days", "0", "--check-every", "never", "--success", "Thank you"
    )
    Path("jobs.csv").write_text("job_id,reference\nA,R-1\n")
    run = ("run", "jobs.csv", "--pageurl", page)
    for arguments in (("check", page), (*run, "--dry-run"), run):
        monkeypatch.delenv("ACME_PASSWORD")
        result = command(*arguments, "--database-url", migrated_conninfo, input=f"{PASSWORD}\n")
        assert (result.exit_code, PASSWORD in result.output) == (0, False), result.output
