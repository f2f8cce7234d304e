"""The settings file as it is deployed. Whoever can read the functions' code can read it, so it holds no credential."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from captcha_pipeline.config import IN_A_SECRET, URL_KEYS


def written_urls(path: Path) -> dict[str, str]:
    """From the file, since a deploy ships none of this shell's variables."""
    settings = _parse(path)
    return {key: str(settings[key]).strip() for key in URL_KEYS if key in settings}


def as_deployed(path: Path) -> bytes:
    """A file with such a key also loses its comments, in which an earlier address may stand."""
    if not (urls := written_urls(path)):
        return path.read_bytes()
    return tomlkit.dumps(_parse(path) | dict.fromkeys(urls, IN_A_SECRET)).encode()


def _parse(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))
