"""The pipeline behind a real PgBouncer in transaction mode."""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import boto3
import psycopg
import pytest
import trustme
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from captcha_pipeline import Database, apply_migrations
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline_functions.secrets import RDS_CA, fetch_conninfo
from captcha_pipeline_hosts.local.postgres_programs import Account
from tests.outcomes.reader import ResumingReader
from tests.support.postgres import free_port

# What a server might be set to, and the pipeline cannot work with.
UNSUITABLE = {
    "synchronous_commit": "off",
    "default_transaction_isolation": "serializable",
    "idle_in_transaction_session_timeout": "0",
    "statement_timeout": "0",
    "jit": "on",
    "DateStyle": "German, DMY",
    "TimeZone": "Asia/Tokyo",
}
CONFIGURATION = """
[databases]
pipeline = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
client_tls_sslmode = allow
client_tls_cert_file = {folder}/own.pem
client_tls_key_file = {folder}/own.pem
"""


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def pooler(private_postgres, authority, request):
    """Starts one with that many connections to the server, and returns its conninfo."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.fail("These tests need PgBouncer: apt install pgbouncer")

    def start(size):
        server = private_postgres(UNSUITABLE, tcp=True)
        direct, port = server.add_login("pipeline", "secret"), free_port()
        folder = Path(tempfile.mkdtemp())  # PgBouncer refuses root too, and pytest's folders are closed to others
        request.addfinalizer(lambda: shutil.rmtree(folder))
        (folder / "users").write_text('"pipeline" "secret"\n')
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
        text = CONFIGURATION.format(server_port=server.settings["port"], port=port, folder=folder, size=size)
        (folder / "pgbouncer.ini").write_text(text)
        account = Account.for_data(folder)
        account.take(folder)
        process = account.spawn([program, "-q", folder / "pgbouncer.ini"])
        request.addfinalizer(lambda: (process.kill(), process.wait()))
        conninfo = make_conninfo(direct, port=port)
        with closing(Database(conninfo)) as database:
            apply_migrations(database)  # which also waits for it
        return conninfo

    return start


def settings_of(fetch, names):
    return {name: fetch(f"SELECT current_setting('{name}') AS value")[0]["value"] for name in names}


def test_each_transaction_has_its_settings_and_no_other_client_gets_them(pooler, make_rig):
    rig = make_rig(conninfo=pooler(size=1))
    wanted = {
        "synchronous_commit": "on",
        "transaction_isolation": "read committed",
        "idle_in_transaction_session_timeout": "5s",
        "statement_timeout": "30s",
        "jit": "off",
        "TimeZone": "UTC",
    }
    with psycopg.connect(rig.conninfo, autocommit=True, row_factory=psycopg.rows.dict_row) as other:
        for _ in range(2):
            assert rig.pipeline.store.run(Deadline.after(5), lambda tx: settings_of(tx.fetch, wanted)) == wanted
            assert settings_of(lambda query: other.execute(query).fetchall(), UNSUITABLE) == UNSUITABLE
            other.execute("RESET ALL")


def test_workers_with_more_connections_than_the_pool_keep_the_promises(pooler, make_rig):
    rig = make_rig(conninfo=pooler(size=3), simulate={"threads": 3, "solve_time": 0.02})
    rig.sql("SET DateStyle = ISO")  # for the rig's own queries
    jobs = [rig.site.job() for _ in range(60)]
    with rig.running([*jobs, *jobs], workers=4), ResumingReader(rig.conninfo).reading() as reader:
        rig.wait_until_idle()

    assert sorted(post.job_id for post in rig.site.posts()) == sorted(job["job_id"] for job in jobs)
    assert len(rig.results()) == 60
    assert rig.provider.peak_weight <= 3
    assert not any(reader.findings().values())
    assert len(reader.seen) == 60


def test_a_function_reaches_a_proxy_at_the_settings_host_and_verifies_it(
    pooler, authority, moto_url, monkeypatch, tmp_path
):
    """As with RDS Proxy: the secret names the database's own host, and the proxy has another authority."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    login = {
        "username": "pipeline",
        "password": "secret",
        "dbname": "pipeline",
        "host": "localhost",
        "port": free_port(),
    }
    secret = boto3.client("secretsmanager").create_secret(Name="behind-a-proxy", SecretString=json.dumps(login))
    bundle = tmp_path / "bundle.pem"
    proxy = {"HOST": "127.0.0.1", "PORT": conninfo_to_dict(pooler(size=1))["port"]}
    for key, value in {"SECRET": secret["ARN"], "CA": bundle, **proxy}.items():
        monkeypatch.setenv(f"DATABASE_{key}", str(value))

    bundle.write_bytes(RDS_CA.read_bytes())
    with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
        psycopg.connect(fetch_conninfo())
    bundle.write_bytes(RDS_CA.read_bytes() + b"\n" + authority.cert_pem.bytes())
    with psycopg.connect(fetch_conninfo()) as connection:
        assert connection.pgconn.ssl_in_use
