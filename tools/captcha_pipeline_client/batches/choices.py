"""What a person may choose about a batch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choices:
    limit: int | None = None  # start only so many rows
    retry_failed: bool = False  # start the failed rows too, although they have not changed
    allow_repeats: bool = False  # file a row whose content was filed under another id
    allow_extra_columns: bool = False  # post columns that the form lacks, at a target that has strict = false
    compare_forms: bool = True  # without it the plan loads no page, and cannot be started
