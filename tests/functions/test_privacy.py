"""The API key, tokens and field values appear in no log line, exception text, metric or stored detail.

The one exception is `site_message`, the site's own words, which may echo a value but never a token.
"""

import json
import logging

from captcha_pipeline.model.listener import log
from captcha_pipeline.sites.visit import Visit
from captcha_pipeline_functions import admin, sweeper, wiring
from captcha_pipeline_testing.simulators import Code, Refuse, Reset, Status, Unsolvable

VALUE = "a-private-field-value"


def test_nothing_private_leaves_through_logs_errors_or_metrics(deployment, capsys, caplog, monkeypatch):
    rig = deployment.rig
    site, provider = rig.site, rig.provider
    caplog.handler.setFormatter(wiring.logger.registered_formatter)
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    caplog.set_level(logging.DEBUG, log.name)
    echo = f"{provider.key} {VALUE}"  # as a server's error page might
    faults = [
        (site, "page", Reset()),
        (site, "post", Status(500, echo, after=True)),
        (site, "post", Refuse()),
        (site, "post", lambda post: Status(500, f"Debug: {post.value('g-recaptcha-response')}", after=True)),
        (site, "post", Status(302, headers={"Location": f"/login?next={VALUE}"})),
        (provider, "submit", Status(502, echo)),
        (provider, "submit", Code(f"ERROR_BAD_PARAMETERS {echo}")),
        (provider, "submit", Unsolvable()),
        (provider, "poll", Status(200, provider.key)),
    ]

    def job(name, **keys):
        message = site.job(name, fields={"name": VALUE}) | keys
        return message | {"pageurl": f"{message['pageurl']}&email={VALUE}"}

    for number, (side, endpoint, fault) in enumerate(faults):
        side.inject(endpoint, fault, job_id=f"fault-{number}")
        deployment.send(job(f"fault-{number}"), job(f"fine-{number}"))
    deployment.send(
        job("undeclared", pageurl="https://shop.example.test/?x=1"),
        job("malformed", fields={"name": {"nested": VALUE}}),
        job("fine-0", fields={"name": VALUE + "!"}),
        json.dumps(job("cut short"))[:-3],
    )
    deployment.drain()

    def fail_carelessly(visit, token, deadline):
        raise RuntimeError(f"{token} {echo}")

    monkeypatch.setattr(Visit, "post", fail_carelessly)
    deployment.send(job("bug"))
    deployment.drain()
    provider.inject("submit", Code("ERROR_KEY_DOES_NOT_EXIST"))
    deployment.send(job("refused key"))
    deployment.drain()
    sweeper.handler({}, deployment.context())

    answers = [admin.handler({"action": action}, deployment.context()) for action in ("list", "status", "events")]
    sites_words = str([(row.pop("site_message"), row.pop("suggested_rule")) for row in answers[0]["jobs"]])
    tables = ("jobs", "history", "results", "rejections", "events", "outcomes", "gates")
    stored = [rig.sql(f"SELECT * FROM captcha_{table}") for table in tables]
    seen = "".join([*capsys.readouterr(), caplog.text, str(answers), str(stored)])
    for expected in ("job changed", "message rejected", "RuntimeError", "JobDuration", "SlotsInUse", "account_error"):
        assert expected in seen
    tokens = [task.answer for task in provider.tasks()]
    assert len(tokens) > len(faults)
    assert [private for private in (provider.key, VALUE, *tokens) if private in seen] == []
    assert "Debug" in sites_words
    assert [token for token in tokens if token in sites_words] == []
    assert rig.job("bug").state == "unknown"
