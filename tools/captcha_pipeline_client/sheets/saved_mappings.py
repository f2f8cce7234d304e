"""The [sheets.NAME] tables of the settings file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.config import load_settings
from captcha_pipeline.config.sheet_mapping import MappingName, SheetMapping, folded
from captcha_pipeline_client.settings_file import replace_table, set_keys
from captcha_pipeline_client.sheets.mistakes import quoted, refusal


def saved_mappings(settings: Path) -> dict[str, SheetMapping]:
    """A relative files_dir counts from the settings file. Raises ConfigError."""
    return {
        name: one.model_copy(update={"files_dir": str(settings.parent / one.files_dir)}) if one.files_dir else one
        for name, one in (load_settings(settings).sheets if settings.exists() else {}).items()
    }


def saved_mapping(settings: Path, name: str) -> SheetMapping:
    """Raises UserError and ConfigError."""
    if name in (saved := saved_mappings(settings)):
        return saved[name]
    others = f"It has {', '.join(map(quoted, saved))}." if saved else "Save one with --save-as."
    raise refusal(settings, f"has no mapping {quoted(name)} under [sheets]. {others}")


def amended(mapping: SheetMapping, changes: Mapping[str, Any]) -> SheetMapping:
    """Lists and tables are added to, and other keys replaced. Raises UserError, which names the flag."""
    try:
        return SheetMapping.model_validate(_merged(_keys_of(mapping), changes))
    except ValidationError as error:
        flags = [
            ("--" + one.path[0].replace("_", "-") + " " if one.path else "", one.text) for one in problems_in(error)
        ]
        raise UserError("\n".join(f"{flag.replace('--values', '--value')}{text}." for flag, text in flags)) from None


def save_mapping(settings: Path, name: str, mapping: SheetMapping, *, replace: bool = False) -> None:
    """The file keeps its comments and layout. Only with `replace` may a saved entry be dropped. Raises UserError."""
    try:
        TypeAdapter(MappingName).validate_python(name)
    except ValidationError:
        raise UserError(
            f"{quoted(name)} cannot name a mapping. Use letters, digits, spaces, dots and hyphens."
        ) from None
    keys, earlier = _keys_of(mapping), saved_mappings(settings).get(name)
    if earlier and not replace and (lost := _missing_from(keys, _keys_of(earlier))):
        raise refusal(
            settings,
            f"already has the mapping {quoted(name)}, whose {' and '.join(lost)} these flags would drop. "
            f"Add --as {quoted(name)} to build on it, or save under another name.",
        )
    if mapping.files_dir and not Path(mapping.files_dir).is_absolute():
        keys["files_dir"] = Path(os.path.relpath(mapping.files_dir, settings.parent)).as_posix()
    replace_table(settings, "sheets", name, keys)


def uses_by_itself(settings: Path, name: str, mapping: SheetMapping) -> bool:
    """Whether the saved mapping names the page, the ids and each `set`, so that no flag of one run has a part in it."""
    saved = saved_mapping(settings, name)
    return all(getattr(saved, key) == getattr(mapping, key) for key in ("pageurl", "id_column", "set"))


def ignore_from_now_on(settings: Path, name: str, headings: list[str]) -> None:
    """Saved, since what is posted is part of a row's content: each later run must read the same rows."""
    set_keys(settings, ("sheets", name), {"ignore": [*saved_mapping(settings, name).ignore, *headings]})


def _keys_of(mapping: SheetMapping) -> dict[str, Any]:
    return mapping.model_dump(mode="json", exclude_defaults=True)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, Mapping):
        spelling = {folded(key): key for key in old}
        return old | {(name := spelling.get(folded(key), key)): _merged(old.get(name), new[key]) for key in new}
    if isinstance(old, list):
        return [*old, *(item for item in new if folded(item) not in map(folded, old))]
    return new


def _missing_from(keys: dict[str, Any], earlier: dict[str, Any]) -> list[str]:
    merged = _merged(earlier, keys)
    return [key for key in earlier if key not in keys or _size(merged[key]) > _size(keys[key])]


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    return len(value) if isinstance(value, list) else 1
