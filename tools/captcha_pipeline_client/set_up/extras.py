"""What a declared form can have besides: kept values, and a scheduled check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import load_settings
from captcha_pipeline.operations.form_description import FormField
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline_client.set_up import names
from captcha_pipeline_client.set_up.form_reading import declared_target
from captcha_pipeline_client.settings_file import append_tables, set_keys, toml_key, toml_value

KEEPING_VALUES = (
    "Each filing's record has its times, account, receipt and the digests of its files. It can also keep the values "
    "that were sent and the site's confirmation, so that you can show a partner what was filed. These may be personal "
    "data, and whoever can read the pipeline's database can read them. They are erased after the days that you choose."
)


@dataclass(frozen=True)
class NewCheck:
    every: str  # such as "15m"
    fields: Mapping[str, str] = field(default_factory=dict)  # by label or name
    name: str | None = None


def keep_values(config: Path, target: str, days: int) -> None:
    """For the filings from now on. With 0 days, none are kept."""
    if target not in load_settings(config).targets:
        raise UserError(f"{config} has no target {printable(target)}.")
    set_keys(config, ("targets", target), {"record_days": days})


def add_check(config: Path, url: str, check: NewCheck, form_fields: Sequence[FormField] | None = None) -> str:
    """The check's name. With `form_fields`, values that the form would not take are refused now."""
    settings = load_settings(config)
    page, target = declared_target(settings, url)
    if form_fields:
        _require_a_fit(check, form_fields, has_steps=bool(settings.targets[target].next_step))
    for name, known in settings.checks.items():
        is_the_same = (known.pageurl, known.every, known.fields) == (str(page), check.every, check.fields)
        if is_the_same and check.name in (None, name):
            return name
    name = check.name or names.check_name(target, settings.checks)
    if name in settings.checks:
        raise UserError(f"{config} has a check {printable(name)} already. Choose another name.")
    lines = [
        f"[checks.{toml_key(name)}]",
        "# A worker fills in and posts the form this often. In a value, {time} and {run_id} are replaced.",
        f"every = {toml_value(check.every)}",
        f"pageurl = {toml_value(str(page))}",
        *([f"fields = {toml_value(check.fields)}"] if check.fields else []),
    ]
    append_tables(config, "\n".join(lines) + "\n")
    return name


def _require_a_fit(check: NewCheck, fields: Sequence[FormField], *, has_steps: bool) -> None:
    known = {comparable(text): one for one in fields for text in (one.label, one.name) if text}
    for key in check.fields:
        if comparable(key) not in known and not has_steps:
            nearest = get_close_matches(comparable(key), known, n=1)
            hint = f"Did you mean {known[nearest[0]].key}?" if nearest else "Use one of its labels."
            raise UserError(f"The check was not added: the form has no field {printable(key)}. {hint}")
    given = {known[key].name for key in map(comparable, check.fields) if key in known}
    if missing := [one.key for one in fields if one.required and one.name not in given]:
        raise UserError(f"The check was not added: it needs a value for {printable(', '.join(missing))}.")
