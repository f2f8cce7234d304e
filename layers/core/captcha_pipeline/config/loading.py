"""Reads pipeline.toml, the files that it names, and the environment's overrides."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from captcha_pipeline.base.validation import printable, problems_in
from captcha_pipeline.config.ca_file import read_certificates
from captcha_pipeline.config.secret_urls import parse_notify_url, parse_web_url
from captcha_pipeline.config.settings import MAX_THREADS, Settings

MAX_FILE_BYTES = 1024 * 1024


class ConfigError(Exception):
    """Names the file, the key and the fix; one problem a line."""


def settings_path(path: str | Path | None = None) -> Path:
    return Path(path or os.environ.get("CAPTCHA_PIPELINE_CONFIG") or "pipeline.toml")


def load_settings(path: str | Path | None = None) -> Settings:
    """Reads `path`, else the file that CAPTCHA_PIPELINE_CONFIG names, else ./pipeline.toml."""
    path = settings_path(path)
    data = _read(path)
    provider = data.setdefault("provider", {})
    if isinstance(provider, dict):
        if provider.keys() & {"key", "api_key"}:
            raise ConfigError(f"{path}: the key does not belong in this file. Remove it, and set CAPTCHAAI_API_KEY.")
        if threads := os.environ.get("CAPTCHAAI_THREADS", "").strip():
            if not (threads.isdecimal() and 1 <= float(threads) <= MAX_THREADS):
                raise ConfigError(f"CAPTCHAAI_THREADS: should be a whole number from 1 to {MAX_THREADS}.")
            provider["threads"] = int(threads)
    for key, parse in (("notify_url", parse_notify_url), ("heartbeat_url", parse_web_url)):
        if url := os.environ.get(variable := f"CAPTCHA_PIPELINE_{key.upper()}", "").strip():
            try:
                data[key] = parse(url)
            except ValueError as error:
                raise ConfigError(f"{variable}: {error}.") from None
    _read_ca_files(data.get("targets"), path)
    try:
        return Settings.model_validate(data)
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems_in(error))) from None


def _read_ca_files(targets: Any, path: Path) -> None:
    for name, target in targets.items() if isinstance(targets, dict) else ():
        if isinstance(target, dict) and isinstance(given := target.get("ca_file"), str):
            try:
                target["ca_file"] = {"path": given, "certificates": read_certificates(path.parent / given)}
            except ValueError as error:
                raise ConfigError(f"{path}: targets.{printable(name)}.ca_file: {error}.") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path}: larger than the limit of 1 MiB. Is this the settings file?")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. Write one with `captcha-pipeline init`.") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}.") from None
