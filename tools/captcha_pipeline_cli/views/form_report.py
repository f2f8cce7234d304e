"""Prints what `init` and `check` have learnt about a page."""

import json
import shlex

from captcha_pipeline.operations.operation import Json
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline_cli.output.printing import print_table, say

_CHOICES_SHOWN = 12


def print_form(answer: Json) -> None:
    """A stack of an earlier release answers without `fields` and the keys after it."""
    form, fields = answer["form"], {field["name"]: field for field in answer.get("fields") or ()}
    facts = [
        ("Target", answer["target"]),
        ("Page", answer["page"]),
        ("Form", f"{form['method']} {form['action']} ({form['encoding']}, {form['charset']})"),
        ("Widget", _widget(answer["widget"]) if answer["widget"] else "none found"),
        ("Token in", ", ".join(answer.get("token_fields") or ())),
    ]
    print_table(fact for fact in facts if fact[1])
    say()
    rows = (_control(control, fields.get(control["name"])) for control in answer["controls"])
    print_table(rows, ("field", "label", "kind", "notes", "choices"))
    say()
    if fields:
        say(f"A job may call them: {', '.join(field['key'] for field in fields.values())}")


def print_warnings(answer: Json) -> None:
    for warning in answer.get("warnings") or ():
        say(f"Warning: {warning}")


def toml_text(text: str) -> str:
    """Printable text is quoted alike in JSON and TOML. A selector reads better without escapes."""
    return f"'{text}'" if '"' in text and "'" not in text else json.dumps(text, ensure_ascii=False)


def command_line(*arguments: object) -> str:
    return shlex.join(["captcha-pipeline", *map(str, arguments)])


def _choice(choice: Json) -> str:
    value, label = choice["value"], choice["label"]
    return f"{value} ({label})" if label and comparable(label) != comparable(value) else str(value)


def _widget(widget: Json) -> str:
    traits = [key if value is True else f"{key} {value}" for key, value in widget.items() if value and key != "type"]
    return ", ".join([widget["type"] or "unsupported", *traits])


def _control(control: Json, field: Json | None) -> tuple[str, ...]:
    notes = [key.replace("_", " ") for key in ("required", "disabled", "has_default") if control[key]]
    choices = list(map(_choice, field["choices"])) if field and field["choices"] else control["options"]
    more = [f"and {len(choices) - _CHOICES_SHOWN} more (see --json)"] if len(choices) > _CHOICES_SHOWN else []
    label = field["label"] if field and comparable(field["label"]) != comparable(control["name"]) else ""
    return control["name"], label, control["kind"], ", ".join(notes), " | ".join(choices[:_CHOICES_SHOWN] + more)
