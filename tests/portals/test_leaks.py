"""What a site repeats of the password, the session or a job's values is kept out of the database and the log."""

import json
import logging
from html import escape
from urllib.parse import quote, quote_plus

import pytest

from captcha_pipeline.config import Settings
from tests.forms.site import WIDGET, redirect, reply
from tests.portals.portal import PASSWORD, PASSWORD_ENV

SESSION = "9F3A7C21E0B44D6A"


@pytest.mark.parametrize(
    ("password", "spell"),
    [
        *((PASSWORD, spell) for spell in (escape, quote, quote_plus, json.dumps, str.upper)),
        (PASSWORD, lambda text: escape(escape(text))),
        ("k9", str),
        ("k9<b>k9", str),
        ("k9  \\ 'k9\"", repr),
    ],
)
def test_an_error_page_that_repeats_the_password_is_kept_without_it(portal, password, spell):
    portal.declare(password)
    portal.site.routes["/send"] = reply(f"<h1>Session dump: {spell(password)} for clerk</h1>", 403)
    result = portal.file()
    assert result.site_message.replace('"', "").replace("'", "") == "Session dump: [hidden] for clerk"
    assert not any(part in str(result.suggested_rule).lower() for part in ("correct", "ttery", "k9"))


def test_a_password_that_the_job_gives_and_a_session_that_the_reply_starts_are_hidden_too(portal):
    portal.form = lambda _: "<form method=post action=/send><input type=password name=pin></form>"
    page = f"<p>No: hunter2, {SESSION}, /a;jsessionid=77.node1"
    portal.site.routes["/send"] = reply(page, 500, Set_Cookie=f"PHPSESSID={SESSION}")
    assert portal.file(pin="hunter2").site_message == "No: [hidden], [hidden], /a;jsessionid=[hidden]"


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/people/Zo%C3%AB%20Lovelace/done", "/people/*/done"),
        ("/people/17-zoe-lovelace", "/people/*"),
        ("/people/zoe/lovelace.html", "/people/*/*"),
        ("/people/zoelove", "/people/*"),
        (f"/failed/{quote(PASSWORD)}", "/failed/*"),
        (f"/cases/17;jsessionid={SESSION}", "/cases/17"),
    ],
)
def test_an_address_is_shown_without_values_or_secrets(portal, path, shown):
    portal.site.routes["/send"] = redirect(path)
    result = portal.file(note="Zoë Lovelace")
    assert result.final_url == portal.site.origin + shown
    assert result.detail.count(portal.site.origin) == result.detail.count(result.final_url) == 2


def test_the_provider_the_log_and_the_database_get_no_session_password_or_value(portal, make_rig, caplog):
    caplog.set_level(logging.DEBUG, "captcha_pipeline")
    site, session = portal.site, f";jsessionid={SESSION}"
    site.routes["/start"] = redirect(f"/form{session}?visitor=V1SITOR&sid={SESSION}")
    site.routes[f"/form{session}"] = reply(f"Sign out<form method=post action=/send{session}><input name=a>{WIDGET}")
    site.routes[f"/send{session}"] = redirect(f"/cases/lovelace{session}")
    site.routes[f"/cases/lovelace{session}"] = reply(f"<p class=error>No luck with {escape(PASSWORD)} here")
    rig, target = make_rig(), portal.target()
    target["sign_in"]["password_env"] = PASSWORD_ENV
    rig.settings = Settings.model_validate(rig.table | {"targets": {"site": target}})
    rig.deliver({"job_id": "a", "pageurl": f"{site.origin}/start", "fields": {"a": "Lovelace"}})

    assert (rig.job("a").state, [task.parameters["pageurl"] for task in rig.provider.tasks()]) == (
        "unknown",
        [f"{site.origin}/form"],
    )
    tables = rig.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    kept = repr([rig.sql(f"SELECT t::text FROM {table} t") for (table,) in tables])
    logged = repr([*map(vars, caplog.records), *rig.changes])
    assert [secret for secret in (SESSION, "h0rse") if secret in kept + logged] == []
    assert "V1SITOR" not in logged  # a query is kept with the reply, for rules to be learnt from, but never logged
    assert ("No luck with [hidden]" in kept, "lovelace" in logged.lower()) == (True, False)
