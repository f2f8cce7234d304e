"""The flags that say what a sheet's columns are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from captcha_pipeline.model.job import Job

FIELDS, FILES, METADATA = "fields", "files", "metadata"
_KEYS = Job.model_fields.keys() - {FILES, METADATA, "plain_fields"}  # alone, these headings are form fields


def key_named(heading: str) -> str | None:
    """The message key that a heading spells, as "Job ID" spells job_id."""
    words = heading.lower().replace("-", " ").split()
    return next((key for key in ("_".join(words), "".join(words)) if key in _KEYS), None)


def split_heading(heading: str) -> tuple[str | None, str]:
    """The message's group that a heading such as files.Invoice names, if any, and the name within it."""
    group, dot, name = heading.partition(".")
    return (group.lower(), name.strip()) if dot and group.lower() in (FIELDS, FILES, METADATA) else (None, heading)


def alike(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


@dataclass(frozen=True)
class Layout:
    id_column: str | None = None
    needs_pageurl: bool = False
    ignore: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)

    def renamed(self, heading: str) -> str:
        return next((new for old, new in self.renames.items() if alike(old, heading)), heading)

    def ignores(self, heading: str) -> bool:
        return any(alike(name, heading) for name in self.ignore)

    def gives_the_ids(self, heading: str) -> bool:
        if not heading.strip():
            return False
        if self.id_column is None:
            return key_named(self.renamed(heading)) == "job_id"
        return alike(heading, self.id_column) or alike(self.renamed(heading), self.id_column)
