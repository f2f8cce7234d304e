"""The functions' reading of secrets, from moto's Secrets Manager into a real Postgres."""

import json
import ssl
import traceback
from uuid import uuid4

import boto3
import psycopg
import pytest
import trustme
from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline_functions.secrets import RDS_CA, BadSecret, fetch_api_key, fetch_conninfo

PASSWORD = "it's a \\ pass=word"
LOGIN = {"host": "db.example.test", "username": "pipeline", "password": PASSWORD, "dbname": "pipeline"}


@pytest.fixture
def store(moto_url, monkeypatch):
    """Stores a secret's text, or with None a secret that has no value, and names it in that variable."""

    def put(variable, text):
        value = {} if text is None else {"SecretString": text}
        secret = boto3.client("secretsmanager").create_secret(Name=f"{variable}-{uuid4()}", **value)
        monkeypatch.setenv(variable, secret["ARN"])

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    return put


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (None, ""),
        (" \n", ""),
        ("0123abcd", "0123abcd"),
        ("\ufeff 0123abcd\r\n", "0123abcd"),
        ('{"CAPTCHAAI_API_KEY": " 0123abcd"}', "0123abcd"),
        ('{"": ""}', ""),
    ],
)
def test_the_key_is_read_as_people_store_it(store, text, key):
    store("API_KEY_SECRET", text)
    assert fetch_api_key() == key


@pytest.mark.parametrize(
    ("variable", "text", "message"),
    [
        ("API_KEY_SECRET", '{"key": "hunter2", "other": "b"}', "the API key alone"),
        ("API_KEY_SECRET", '{"key": "hunter2"', "the API key alone"),
        ("DATABASE_SECRET", '{"username": "a", "password": "hunter2"}', "found no host, dbname"),
        ("DATABASE_SECRET", "postgres://a:hunter2@db.example.test/a", "hold a JSON object"),
        ("DATABASE_SECRET", None, "should exist"),
    ],
)
def test_a_misshapen_secret_is_named_but_not_shown(store, variable, text, message):
    store(variable, text)
    with pytest.raises(BadSecret, match=f"{variable}.*{message}") as refusal:
        fetch_api_key() if variable == "API_KEY_SECRET" else fetch_conninfo()
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    "host", ["db.example.test", "10.0.0.5", "localhost.example.test", "127.0.0.1.example.test", "localhost,10.0.0.5"]
)
def test_any_host_but_loopback_is_verified_against_the_shipped_roots(store, host):
    store("DATABASE_SECRET", json.dumps(LOGIN | {"host": host, "sslmode": "disable"}))
    asked = conninfo_to_dict(fetch_conninfo())
    assert (asked["sslmode"], asked["sslrootcert"], asked["port"]) == ("verify-full", str(RDS_CA), "5432")


def test_the_shipped_bundle_holds_the_roots_of_rds_and_of_rds_proxy_alone():
    roots = ssl.create_default_context(cafile=RDS_CA).get_ca_certs()
    assert len(roots) > 20
    others = [dict(root["subject"][-1])["commonName"] for root in roots if "Amazon RDS" not in str(root["subject"])]
    assert sorted(others) == [f"Amazon Root CA {number}" for number in (1, 2, 3, 4)]


@pytest.fixture
def connect(store, private_postgres, monkeypatch, tmp_path):
    """Starts a Postgres with that certificate, logs in by the secret, and tells whether the server saw TLS."""

    def log_in(certificate, trusted):
        server = private_postgres(tcp=True, certificate=certificate)
        server.add_login("pipeline", PASSWORD)
        store("DATABASE_SECRET", json.dumps(LOGIN | {"host": "127.0.0.1", "port": server.settings["port"]}))
        if trusted:
            trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("DATABASE_CA", str(tmp_path / "ca.pem"))
        with psycopg.connect(fetch_conninfo()) as connection:
            return connection.execute("select ssl from pg_stat_ssl where pid = pg_backend_pid()").fetchone()[0]

    return log_in


def test_a_server_under_the_named_ca_is_accepted(connect):
    authority = trustme.CA()
    assert connect(authority.issue_cert("127.0.0.1"), authority) is True


def test_a_server_under_another_ca_is_refused(connect):
    with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
        connect(trustme.CA().issue_cert("127.0.0.1"), trustme.CA())


def test_a_certificate_for_another_name_is_refused(connect):
    authority = trustme.CA()
    with pytest.raises(psycopg.OperationalError, match="does not match host name"):
        connect(authority.issue_cert("db.example.test"), authority)


def test_a_server_without_tls_is_refused_once_a_ca_is_named(connect):
    with pytest.raises(psycopg.OperationalError, match="SSL was required"):
        connect(None, trustme.CA())


def test_a_loopback_server_may_do_without_tls(connect):
    assert connect(None, None) is False
