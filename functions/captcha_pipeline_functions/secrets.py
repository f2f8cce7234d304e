"""Reads the API key and the database login from Secrets Manager. Callers do the caching."""

import json
import os
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from psycopg.conninfo import make_conninfo

RDS_CA = Path(__file__).with_name("rds-ca.pem")
# These win over the secret's: one that RDS manages has only the login, and a proxy has a host of its own.
_FROM_SETTINGS = {"host": "DATABASE_HOST", "port": "DATABASE_PORT", "dbname": "DATABASE_NAME"}

# boto3's defaults could spend minutes, which is longer than a function has.
_PATIENCE = Config(connect_timeout=3, read_timeout=3, retries={"mode": "standard", "total_max_attempts": 3})


class BadSecret(Exception):
    """Names the secret and the fix, never the value."""


def fetch_api_key() -> str:
    """The key, or "" while none is set."""
    name = os.environ["API_KEY_SECRET"]
    text = read_secret(name)
    if not text.startswith("{"):
        return text
    # The console's editor opens on its key/value tab, which saves JSON.
    match list(_json_object(text).values()):
        case [str(key)]:
            return key.strip()
    raise BadSecret(f"{name}: should hold the API key alone. Store it as plain text, or as the only key/value pair.")


def fetch_conninfo() -> str:
    """A libpq connection string that verifies the server's certificate and name."""
    name = os.environ["DATABASE_SECRET"]
    login = _json_object(read_secret(name))
    login |= {key: value for key, variable in _FROM_SETTINGS.items() if (value := os.environ.get(variable))}
    if missing := [key for key in ("host", "username", "password", "dbname") if not login.get(key)]:
        raise BadSecret(
            f"{name}: found no {', '.join(missing)}. The secret should exist, and hold a JSON object with username, "
            "password, host, dbname and, unless it is 5432, port. The last three may instead be in the settings, as "
            "aws.database_host, aws.database_name and aws.database_port."
        )
    own_ca = os.environ.get("DATABASE_CA")
    verify = bool(own_ca) or not _is_loopback(login["host"])
    return make_conninfo(
        host=login["host"],
        port=login.get("port") or 5432,
        user=login["username"],
        password=login["password"],
        dbname=login["dbname"],
        sslmode="verify-full" if verify else "prefer",
        sslrootcert=str(own_ca or RDS_CA) if verify else None,
    )


def read_secret(name: str) -> str:
    """Its text, or "" if it does not exist or has no value."""
    client = boto3.client("secretsmanager", config=_PATIENCE)
    try:
        return client.get_secret_value(SecretId=name).get("SecretString", "").removeprefix("\ufeff").strip()
    except client.exceptions.ResourceNotFoundException:  # also the reply for a secret that has no value yet
        return ""


def _json_object(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except ValueError:  # not passed on, since it carries the text
        return {}
    return data if isinstance(data, dict) else {}


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
