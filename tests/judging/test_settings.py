"""Rules and ca_file, as pipeline.toml gives them."""

import json
import ssl

import pytest
import trustme

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline.model.failures import Transient
from captcha_pipeline.sites.site_session import Fetcher
from tests.forms.site import Site, running, soon


def load(folder, keys, origin="https://app.example.test"):
    table = f'origins = ["{origin}"]\nauthorization = "Our own"\nsuccess = {{ text = "Thank you" }}\n'
    (folder / "pipeline.toml").write_text(f"[targets.own]\n{table}{keys}\n[targets.other]\npaths = ['/other']\n{table}")
    return load_settings(folder / "pipeline.toml")


def as_a_stack_gives_them(settings):
    return Settings.model_validate(json.loads(settings.model_dump_json(exclude_defaults=True)))


def test_rules_come_back_from_a_stack_as_they_were(tmp_path):
    settings = load(
        tmp_path,
        'invalid = [{ json = { a.ok = false, n = 1 } }, { query = { e = "" }, status = 302 }]\nreceipt.url = "(a)"',
    )
    assert as_a_stack_gives_them(settings).targets == settings.targets
    assert settings.targets["own"].invalid[0].json == {"a.ok": False, "n": 1}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("invalid = []", "own.invalid: should hold at least one rule"),
        (
            'invalid = [{ text = "a" }, { selecter = "b" }]',
            "own.invalid.1.selecter: unknown key. Did you mean selector?",
        ),
        ("invalid = { query = {} }", "own.invalid: needs text"),
        ("invalid = { json = { a = [1] } }", "own.invalid.json.a: should be text, a number, true or false"),
        ("receipt = { pattern = 'No. \\d+' }", "own.receipt.pattern: should put the receipt in parentheses"),
        ("receipt = { url = '(' }", "own.receipt.url: should be a regular expression"),
        ("receipt = { url = '(a)', selector = 'b' }", "own.receipt: takes selector, pattern or both"),
        ("receipt = '#'", "own.receipt: should be a CSS selector"),
        ("max_concurrent = 0", "own.max_concurrent: should be greater than or equal to 1"),
        ('ca_file = "absent.pem"', "absent.pem: No such file or directory"),
        ('ca_file = "pipeline.toml"', "should hold certificates in PEM form"),
        ("ca_file = true", "own.ca_file: should be the path of a PEM file"),
    ],
)
def test_a_mistake_is_named_once(tmp_path, keys, words):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, keys)
    assert (words in str(caught.value), len(str(caught.value).splitlines())) == (True, 1)


def test_a_private_authority_is_trusted_for_its_target_alone_and_where_the_file_is_not(tmp_path):
    authority, server = trustme.CA(), Site()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = Url.parse(f"https://127.0.0.1:{server.server_port}/form")
    (tmp_path / "ca.pem").write_bytes(authority.private_key_pem.bytes() + authority.cert_pem.bytes())
    settings = load(tmp_path, 'ca_file = "ca.pem"', url.origin)
    (tmp_path / "ca.pem").unlink()
    assert "PRIVATE KEY" not in settings.model_dump_json()
    targets = as_a_stack_gives_them(settings).targets
    with running(server):
        assert Fetcher(targets["own"]).get("the page", url, soon(), {}, []).status == 200
        with pytest.raises(Transient, match=r"certificate verify failed.*ca_file"):
            Fetcher(targets["other"]).get("the page", url, soon(), {}, [])
    assert len(server.requests) == 1
