"""A bootstrapped account on ministack, with a real Postgres as the outside database."""

from contextlib import contextmanager

import trustme

from tests.deploy.emulator import ministack
from tests.deploy.stack import Stack
from tests.infra.host import database_secret, write_settings
from tests.support.postgres import FAST, PrivatePostgres, free_port


@contextmanager
def emulated_account(tmp_path_factory):
    """Gives a function that makes a stack's database, secret and settings file."""
    folder, authority = tmp_path_factory.mktemp("emulator"), trustme.CA()
    network = {"listen_addresses": "127.0.0.1", "port": free_port()}
    postgres = PrivatePostgres(tmp_path_factory.mktemp("postgres"), FAST | network)

    def prepare(name, provider, site, tables=None, **aws_settings):
        home = tmp_path_factory.mktemp(name)
        authority.cert_pem.write_to_path(home / "ca.pem")
        conninfo, login = database_secret(postgres, name.lower())
        arn = aws.client("secretsmanager").create_secret(Name=f"{name}-postgres", SecretString=login)["ARN"]
        own = {"stack_name": name, "database_secret": arn, "database_ca": "ca.pem", **aws_settings}
        return Stack(aws, name, write_settings(home / "pipeline.toml", provider, site, tables, **own), conninfo)

    try:
        postgres.start()
        postgres.serve_tls(authority.issue_cert("127.0.0.1"))
        with ministack(folder) as aws:
            aws.bootstrap()
            yield prepare
    finally:
        postgres.stop(immediate=True)
