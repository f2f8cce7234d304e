"""The certificate authorities that are shipped with the functions."""

import re
import ssl
from datetime import date, timedelta
from pathlib import Path

from captcha_pipeline_cdk.assets import FUNCTIONS

RDS_ROOTS = FUNCTIONS / "rds-ca.pem"
ROOTS_OLD_AFTER = timedelta(days=365)
USE_NEWER_ROOTS = (
    "Upgrade captcha-pipeline, or save https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem "
    "beside the settings file and name it in aws.database_ca."
)


def has_rds_root(pem: Path, region: str) -> bool:
    return f"RDS {region} Root" in _subjects(pem)


def age_warning(today: date) -> str | None:
    """The roots last for decades, but AWS adds new ones, and moves databases to them."""
    dated = re.search(r"^# As of (\d{4}-\d\d)", RDS_ROOTS.read_text(), re.MULTILINE)
    if dated and today - date.fromisoformat(f"{dated[1]}-01") > ROOTS_OLD_AFTER:
        return f"The RDS root certificates in this release date from {dated[1]}. {USE_NEWER_ROOTS}"
    return None


def problem_with(pem: Path) -> str | None:
    """Why that file cannot be shipped as a certificate authority."""
    try:
        _subjects(pem)
        if b"PRIVATE KEY" in pem.read_bytes():
            return f"{pem} holds a private key, which must not be shipped. Remove that."
    except ssl.SSLError:
        return f"{pem} holds no certificate in PEM form. Export the CA as PEM."
    except OSError as error:
        return f"{pem}: {error.strerror}. Give a path relative to this file."
    return None


def _subjects(pem: Path) -> str:
    return " ".join(str(root["subject"]) for root in ssl.create_default_context(cafile=pem).get_ca_certs())
