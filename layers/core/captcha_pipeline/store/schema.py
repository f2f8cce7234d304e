"""Which schema this release has: one numbered SQL file for each change."""

from functools import cache
from importlib.resources import files

SCRIPTS = files("captcha_pipeline") / "migrations"


@cache
def known_migrations() -> frozenset[str]:
    return frozenset(file.name for file in SCRIPTS.iterdir() if file.name.endswith(".sql"))
