"""Changes a settings file in place. Its comments and layout stay, and it is never left invalid or half written."""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import ConfigError, load_settings

_ONE_CHANGE_AT_A_TIME = Lock()


def toml_value(value: Any) -> str:
    """On one line. A selector or a pattern reads better without escapes, so it gets single quotes where it can."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{toml_key(key)} = {toml_value(item)}' for key, item in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, str) and re.search(r'["\\]', value) and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_value(key)


def append_tables(path: Path, tables: str, *, if_new: str = "") -> None:
    """A file that does not exist yet starts with `if_new`."""
    with _ONE_CHANGE_AT_A_TIME:
        before = _read(path) if path.exists() else if_new
        _write(path, f"{before.rstrip()}\n\n{tables}".lstrip())


def set_keys(path: Path, table_path: tuple[str, ...], values: Mapping[str, Any]) -> None:
    """Makes the last table of the path if it is missing. None removes a key."""
    with _ONE_CHANGE_AT_A_TIME:
        document = tomlkit.parse(_read(path))
        *parents, name = table_path
        parent: Any = document
        for key in parents:
            parent = parent[key]
        try:
            if name not in parent:
                _put(parent, name, tomlkit.inline_table() if isinstance(parent, InlineTable) else tomlkit.table())
            for key, value in values.items():
                if value is None:
                    parent[name].pop(key, None)
                else:
                    _put(parent[name], key, tomlkit.value(toml_value(value)))
        except (TOMLKitError, ValueError) as error:
            raise UserError(f"Cannot change {'.'.join(table_path)} in {path}: {error}.") from None
        _write(path, tomlkit.dumps(document))


def replace_table(path: Path, group: str, name: str, values: Mapping[str, Any]) -> None:
    """[group.name] then holds these values and no others. The file is made if it is missing."""
    with _ONE_CHANGE_AT_A_TIME:
        document: Any = tomlkit.parse(text := _read(path) if path.exists() else "")
        if name not in document.get(group, {}) and not isinstance(document.get(group), InlineTable):
            lines = "".join(f"{toml_key(key)} = {toml_value(value)}\n" for key, value in values.items())
            _write(path, f"{text.rstrip()}\n\n[{group}.{toml_key(name)}]\n{lines}".lstrip())
            return
        try:
            _update(document[group].setdefault(name, tomlkit.inline_table()), values)
        except (TOMLKitError, ValueError) as error:
            raise UserError(f"Cannot change {group}.{name} in {path}: {error}.") from None
        _write(path, tomlkit.dumps(document))


def _update(table: Any, values: Mapping[str, Any]) -> None:
    """Only what differs is touched, so that the comments of the rest stay."""
    for key in [key for key in table if key not in values]:
        del table[key]
    for key, value in values.items():
        if isinstance(value, Mapping) and isinstance(table.get(key), Table):
            _update(table[key], value)
        elif table.get(key) != value:
            _put(table, key, tomlkit.value(toml_value(value)))


def written_value(path: Path, table_path: tuple[str, ...], key: str) -> Any:
    """As the file gives it, without defaults. None if it is not there."""
    found = tomlkit.parse(_read(path)).unwrap()
    for name in table_path:
        found = found[name]
    return found.get(key)


def _put(table: Any, key: str, item: Any) -> None:
    """To tomlkit, the comments above the next table end this one. They are lifted out, so that they stay there."""
    body = table.value.body if isinstance(table, Table) else []
    ending: list[Any] = []
    while body and body[-1][0] is None:
        ending.insert(0, body.pop())
    table[key] = item
    body += ending


def _read(path: Path) -> str:
    load_settings(path)  # its errors say what is wrong with the file
    return path.read_text(encoding="utf-8-sig")


def _write(path: Path, text: str) -> None:
    real = path.resolve()
    draft = path.with_name(f".{path.name}.{uuid4().hex}")  # beside the file, since ca_file is found from there
    try:
        is_from_windows = real.exists() and b"\r\n" in real.read_bytes()
        draft.write_text(text, encoding="utf-8", newline="\r\n" if is_from_windows else "\n")
        if real.exists():
            shutil.copymode(real, draft)
        load_settings(draft)
        shutil.move(draft, real)
    except ConfigError as error:
        raise UserError(f"{str(error).replace(f'{draft}: ', '')}\n{path} was not written.") from None
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)
