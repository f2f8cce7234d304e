"""A new state folder knows of no earlier post, so a `run` from the wrong folder would file everything again.

This finds a folder that the index of filings lacks: a colleague's, or one that an earlier release made.
"""

import shlex
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.backend import notices
from captcha_pipeline_hosts.local.state import DEFAULT_STATE


def announce_state(given: Path | None, beside: list[Path]) -> None:
    """Says if the folder is new. Raises UserError if nobody chose it, and a used one lies beside one of these files."""
    folder = given or DEFAULT_STATE
    if _is_used(folder):
        return
    # A link's own folder counts, and so does that of the file that it leads to.
    candidates = (place.parent.resolve() / DEFAULT_STATE for file in beside for place in (file, file.resolve()))
    other = next(filter(_is_used, candidates), None)
    if other and given is None:
        raise UserError(
            f"{other} remembers what earlier runs posted. A new state folder here would post those jobs again.\n"
            f"To go on with it, add --state {shlex.quote(str(other))}\n"
            f"To start afresh here all the same, add --state {DEFAULT_STATE}"
        )
    notices.info(
        "The state folder %s is new, and knows of no earlier post. Keep it for the next run.", folder.resolve()
    )
    if other:
        notices.info("What %s remembers is not taken into account.", other)


def _is_used(folder: Path) -> bool:
    """`doctor` and `check` make a folder too, but only a command that runs jobs leaves one of these files."""
    try:
        return any((folder / name).exists() for name in ("owner.lock", "batches")) and (folder / "postgres").is_dir()
    except PermissionError:  # a colleague's
        return True
