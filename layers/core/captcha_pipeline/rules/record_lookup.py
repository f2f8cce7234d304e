"""Whether a target's lookup can prove that one run of a check was stored."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.config.lookup import Lookup


def lookup_for(settings: Settings, check: Check) -> Lookup | None:
    target = settings.targets[settings.target_name(Url.parse(check.pageurl)) or ""]
    return target.lookup if check.lookup and not check.bad_token else None


def why_unprovable(settings: Settings, name: str) -> str | None:
    """A value that other runs post too would find their records, and pass for a form that stores nothing."""
    check = settings.checks[name]
    if not (lookup := lookup_for(settings, check)):
        return None
    values = _values(check, lookup)
    others = [one for key, one in settings.checks.items() if key != name and lookup_for(settings, one) is lookup]
    if missing := [placeholder for placeholder, value in values.items() if not value]:
        problem = f"the check gives no {missing[0]}, which lookup.url needs. Add it, with {{run_id}} in it"
    elif _has(values, "{run_id}") or (_has(values, "{time}") and all(_values(one, lookup) != values for one in others)):
        return None
    else:
        problem = f"other runs post the same {' and '.join(values)}. Put {{run_id}} in a field that lookup.url names"
    return f"its record cannot be looked up: {problem}, or set checks.{name}.lookup = false"


def _values(check: Check, lookup: Lookup) -> dict[str, str]:
    given = {f"metadata.{key}": value for key, value in (check.metadata or {}).items()}
    given |= {f"fields.{key}": value for key, value in check.fields.items()} | {"job_id": "{run_id}"}
    return {name: str(given[name]) if type(given.get(name)) in (str, int) else "" for name in lookup.placeholders}


def _has(values: dict[str, str], mark: str) -> bool:
    """The marks are filled in only in fields."""
    return any(mark in value for name, value in values.items() if not name.startswith("metadata."))
