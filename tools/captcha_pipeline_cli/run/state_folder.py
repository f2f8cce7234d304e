"""A new state folder knows of no earlier post, so a `run` from the wrong folder would file everything again."""

import shlex
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_cli.output.printing import note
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
    note(f"The state folder {folder.resolve()} is new, and knows of no earlier post. Keep it for the next run.")
    if other:
        note(f"What {other} remembers is not taken into account.")


def _is_used(folder: Path) -> bool:
    """`doctor` and `check` make a folder too, but only a command that runs jobs ever owns one."""
    try:
        return (folder / "owner.lock").exists() and (folder / "postgres").is_dir()
    except PermissionError:  # a colleague's
        return True
