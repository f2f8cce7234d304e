"""`simulate`: its siteverify, and the how-to that rests on it."""

import http.client
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
import trustme
from flask import Flask
from flask_wtf import FlaskForm, RecaptchaField

from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.cli.terminal import command
from tests.infra.host import write_documented_files

HOW_TO = Path(__file__).parents[2] / "docs/how-to/programs.md"
V2 = {"method": "userrecaptcha", "googlekey": "KEY"}
V3 = V2 | {"version": "v3", "action": "contact"}
TURNSTILE = {"method": "turnstile", "sitekey": "KEY", "action": "login"}
HCAPTCHA = {"method": "hcaptcha", "sitekey": "KEY"}


@pytest.fixture(scope="module")
def provider():
    with SimulatedProvider(hcaptcha=True, score=0.3) as provider:
        yield provider


def solve(provider, task):
    common = {"key": provider.key, "json": 1}
    bought = requests.post(f"{provider.url}/in.php", common | task | {"pageurl": "https://app.example.test:8443/a"})
    poll = common | {"action": "get", "id": bought.json()["request"]}
    return requests.get(f"{provider.url}/res.php", poll).json()["request"]


def verify(provider, token, path="/siteverify", how="data", **keys):
    return requests.post(provider.url + path, **{how: {"secret": "any", "response": token} | keys}).json()


@pytest.mark.parametrize(
    ("task", "path", "how", "particular", "second_time"),
    [
        (V2, "/recaptcha/api/siteverify", "params", {}, "timeout-or-duplicate"),
        (V3, "/recaptcha/api/siteverify", "data", {"score": 0.3, "action": "contact"}, "timeout-or-duplicate"),
        (
            TURNSTILE,
            "/turnstile/v0/siteverify",
            "json",
            {"action": "login", "cdata": "", "error-codes": []},
            "timeout-or-duplicate",
        ),
        (HCAPTCHA, "/siteverify", "data", {}, "already-seen-response"),
    ],
)
def test_a_token_passes_once(provider, task, path, how, particular, second_time):
    token = solve(provider, task)
    first = verify(provider, token, path, how)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", first.pop("challenge_ts"))
    assert first == {"success": True, "hostname": "app.example.test", **particular}
    assert verify(provider, token, path, how) == {"success": False, "error-codes": [second_time]}


def test_a_refusal_says_why_and_spends_nothing(provider):
    token, old = solve(provider, HCAPTCHA), solve(provider, V2)
    provider.tasks()[-1].ends_at -= 121
    refusals = [
        verify(provider, token, secret=""),
        verify(provider, ""),
        verify(provider, "made-up"),
        verify(provider, token, sitekey="OTHER"),
        verify(provider, old),
    ]
    assert [code for refusal in refusals for code in refusal["error-codes"]] == [
        *("missing-input-secret", "missing-input-response", "invalid-input-response", "invalid-input-response"),
        "timeout-or-duplicate",
    ]
    assert verify(provider, token, sitekey="KEY")["success"]


def test_a_request_sent_in_chunks_is_read(provider):
    connection = http.client.HTTPConnection("127.0.0.1", provider.port)
    connection.request("POST", "/siteverify", iter([b"secret=any&resp", f"onse={solve(provider, V2)}".encode()]))
    assert json.load(connection.getresponse())["success"]
    connection.close()


def test_flask_wtfs_own_validator_takes_a_token_once(provider):
    class Form(FlaskForm):
        recaptcha = RecaptchaField()

    app = Flask(__name__)
    verify_at = f"{provider.url}/recaptcha/api/siteverify"
    app.config.update(WTF_CSRF_ENABLED=False, RECAPTCHA_PRIVATE_KEY="any", RECAPTCHA_VERIFY_SERVER=verify_at)
    with app.test_request_context(method="POST", data={"g-recaptcha-response": solve(provider, V2)}):
        assert [Form().validate(), Form().validate()] == [True, False]


def test_the_command_serves_siteverify_over_tls_until_it_is_stopped(tmp_path):
    authority, pem = trustme.CA(), tmp_path / "simulate.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    arguments = ["simulate", "--json", "--score", "0.1", "--certificate", pem]
    with subprocess.Popen(
        [sys.executable, "-m", "captcha_pipeline_cli", *arguments], stdout=subprocess.PIPE
    ) as process:
        try:
            where = json.loads(process.stdout.readline())
            question = {
                "secret": "any",
                "response": solve(SimpleNamespace(url=where["base_url"], key=where["key"]), V3),
            }
            with authority.cert_pem.tempfile() as trusted:
                answer = requests.post(where["siteverify"], question, verify=trusted).json()
        finally:
            process.terminate()
    assert (where["siteverify"][:6], answer["score"], process.returncode) == ("https:", 0.1, 0)


def test_a_port_in_use_and_a_file_that_is_no_certificate_are_named(provider):
    for flag, value, words in (("--port", provider.port, "Cannot listen"), ("--certificate", HOW_TO, "should hold")):
        result = command("simulate", flag, value)
        assert (result.exit_code, words in result.stderr, str(value) in result.stderr) == (2, True, True)


def test_the_how_tos_suite_passes(tmp_path):
    write_documented_files(tmp_path, "app.py", "test_contact.py")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    suite = [sys.executable, "-m", "pytest", "--basetemp", tmp_path / "tmp"]
    run = subprocess.run(suite, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 passed" in run.stdout, run.stdout + run.stderr
