"""Apprise's addresses. Whatever it would send to a service goes to a receiver on loopback instead."""

import email
import email.policy
import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from captcha_pipeline_testing.simulators import Status

ONE_FAILURE = {"failures_before_alarm": 1}


@pytest.fixture(autouse=True)
def on_loopback(webhook, monkeypatch):
    request = requests.Session.request
    monkeypatch.setattr(
        requests.Session, "request", lambda self, method, url, **keys: request(self, method, webhook.url, **keys)
    )


def outage_told_to(make_watch, address):
    watch = make_watch({"contact": ONE_FAILURE})
    watch.declare({"contact": ONE_FAILURE}, notify_url=address)
    watch.site.inject("post", Status(200, '<ul class="errorlist"><li>Ask @everyone</li></ul>'))
    watch.work()
    watch.rig.operate("checks", name="contact", run=True)
    watch.rig.wait_for(lambda: watch.work() or len(watch.webhook.accepted) == 2)


def test_apprise_delivers_under_our_name_and_logs_no_address(make_watch, webhook, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    webhook.answers = [500]
    outage_told_to(make_watch, webhook.url.replace("http:", "json:"))
    opening, closing = webhook.accepted
    assert (opening["type"], closing["type"], len(webhook.received)) == ("failure", "success", 3)
    assert opening["title"].startswith("Check contact down at")
    assert "Ask \uff20everyone" in opening["message"]
    assert webhook.headers[0]["User-Agent"].startswith("captcha-pipeline/")
    assert "s3cr3t" not in str(list(map(vars, caplog.records)))


def test_pagerduty_gets_one_alert_which_the_closing_notice_resolves(make_watch, webhook):
    outage_told_to(make_watch, "pagerduty://integration@apikey")
    opening, closing = webhook.accepted
    assert (opening["event_action"], closing["event_action"]) == ("trigger", "resolve")
    assert opening["dedup_key"] == closing["dedup_key"]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (f"https://discord.com/api/webhooks/{'1' * 19}/{'t' * 68}", "content"),
        ("https://prod-1.westus.logic.azure.com:443/workflows/1f/triggers/manual/paths/invoke?sig=s", "attachments"),
    ],
    ids=["Discord", "Teams"],
)
def test_a_chats_own_address_gets_what_that_chat_displays(watch, cli, address, shown):
    assert cli(watch, "checks", "--test-notify", notify_url=address).exit_code == 0
    [message] = watch.webhook.accepted
    assert "scheduled checks will appear here" in json.dumps(message[shown])


def receive_mail(server):
    connection, _ = server.accept()
    with connection, connection.makefile("rwb", buffering=0) as stream:
        stream.write(b"220 ready\r\n")
        while stream.readline().upper() not in (b"DATA\r\n", b""):
            stream.write(b"250 ok\r\n")
        stream.write(b"354 go on\r\n")
        message = b"".join(iter(stream.readline, b".\r\n"))
        stream.write(b"250 ok\r\n221 bye\r\n")
        stream.readline()
    return email.message_from_bytes(message, policy=email.policy.default)


def test_a_mail_has_the_incident_as_its_subject_and_keeps_its_lines(make_watch):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)
        mail = pool.submit(receive_mail, server)
        watch = make_watch({})
        address = f"mailto://127.0.0.1:{server.getsockname()[1]}?from=checks@example.test&to=oncall@example.test"
        watch.declare({"contact": ONE_FAILURE}, notify_url=address)
        watch.site.inject("page", Status(502))
        watch.work()
    assert mail.result()["Subject"].startswith(f"Check contact down at {watch.site.url}")
    first, second = mail.result().get_body(["plain"]).get_content().splitlines()
    assert (first.startswith("Failed at the page"), second.startswith("More:")) == (True, True)


def test_an_address_that_apprise_cannot_read_is_named_without_being_repeated(watch, cli):
    result = cli(watch, "doctor", notify_url="pagerdutty://s3cr3t@key")
    assert (result.exit_code, "no address that Apprise can read" in result.stdout) == (1, True)
    assert "s3cr3t" not in result.output
