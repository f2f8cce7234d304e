"""What a post sent, as the filing record keeps it."""

import json
from dataclasses import dataclass, field
from hashlib import sha256

from captcha_pipeline.model.job import Job


@dataclass(frozen=True, repr=False)
class SentValue:
    name: str
    label: str  # empty if the form gives the control none
    value: str
    shown: str | None = None  # the caption of the chosen option, where it differs from the value


@dataclass(frozen=True, repr=False)
class SentFile:
    label: str  # of its control
    name: str
    size: int
    sha256: str


@dataclass(frozen=True, repr=False)
class Sent:
    """Of all the steps so far. It holds no token, password or hidden control."""

    page: str
    account: str | None
    files: list[SentFile] = field(default_factory=list)
    password_keys: list[str] = field(default_factory=list)
    values: list[SentValue] | None = None  # None unless the target keeps them


def key_digests(job: Job) -> dict[str, str]:
    """By each key as a sheet's mapping spells it, such as fields.Amount."""
    parts: dict[str, object] = {key: getattr(job, key) for key in ("pageurl", "submit_url", "not_after")}
    parts |= {f"fields.{key}": value for key, value in job.fields.items()}
    parts |= {f"files.{key}": [(one.path, one.sha256) for one in files] for key, files in job.files.items()}
    texts = {key: json.dumps([job.job_id, key, part], default=str) for key, part in parts.items() if part is not None}
    return {key: sha256(text.encode()).hexdigest()[:16] for key, text in texts.items()}
