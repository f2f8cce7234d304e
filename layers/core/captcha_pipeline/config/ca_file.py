"""A target's `ca_file`: the certificates of a private authority."""

import re
import ssl
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from captcha_pipeline.base.validation import Model
from captcha_pipeline.config.reply_rules import Text

MAX_BYTES = 1024 * 1024
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")


class Authority(Model):
    """It carries the certificates, so that settings fetched from a stack work on a machine that lacks the file."""

    path: Text  # as the settings spell it
    certificates: str = Field(repr=False)  # PEM


def _allow_a_path(value: Any) -> Any:
    """`load_settings` has read the file already. Settings that are made in code have no folder but the current one."""
    if isinstance(value, dict | Authority):
        return value
    if not isinstance(value, str):
        raise ValueError('should be the path of a PEM file, such as "ca.pem"')
    return {"path": value, "certificates": read_certificates(Path(value))}


CaFile = Annotated[Authority, BeforeValidator(_allow_a_path, json_schema_input_type=str | Authority)]


def read_certificates(path: Path) -> str:
    """The certificates and nothing else of the file, which may also hold a key. Raises ValueError."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is larger than the limit of 1 MiB")
        certificates = b"\n".join(_CERTIFICATE.findall(path.read_bytes())).decode()
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{path} should hold certificates in PEM form (-----BEGIN CERTIFICATE-----)") from None
    return certificates
