"""What a heading names, by itself and under a mapping."""

import re

from captcha_pipeline.config.sheet_mapping import SheetMapping, folded
from captcha_pipeline.model.job import Job

FIELDS, PLAIN_FIELDS, FILES, METADATA = "fields", "plain_fields", "files", "metadata"
_NAMES_AN_ID = re.compile(r"(\b|_)(id|ref|reference|referenz|référence|no|nr)\b|number|nummer|numéro|número", re.I)
_KEYS = Job.model_fields.keys() - {FILES, METADATA, PLAIN_FIELDS}  # alone, these headings are form fields


def key_named(heading: str) -> str | None:
    """The message key that a heading spells, as "Job ID" spells job_id."""
    words = heading.lower().replace("-", " ").split()
    return next((key for key in ("_".join(words), "".join(words)) if key in _KEYS), None)


def split_heading(heading: str) -> tuple[str | None, str]:
    """The message's group that a heading such as files.Invoice names, if any, and the name within it."""
    group, dot, name = heading.partition(".")
    return (group.lower(), name.strip()) if dot and group.lower() in (FIELDS, FILES, METADATA) else (None, heading)


def alike(one: str, other: str) -> bool:
    return folded(one) == folded(other)


def renamed(heading: str, mapping: SheetMapping) -> str:
    return next((new for old, new in mapping.map.items() if alike(old, heading)), heading)


def gives_the_ids(heading: str, mapping: SheetMapping) -> bool:
    if not heading.strip():
        return False
    if mapping.id_column is None:
        return key_named(renamed(heading, mapping)) == "job_id"
    return alike(heading, mapping.id_column) or alike(renamed(heading, mapping), mapping.id_column)


def names_an_id(heading: str) -> bool:
    return bool(_NAMES_AN_ID.search(heading))
