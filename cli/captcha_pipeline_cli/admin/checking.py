"""`check` and `doctor`. The library does the looking, so that on a stack it is done from the stack."""

from dataclasses import asdict

from captcha_pipeline.admin.diagnosis import Finding
from captcha_pipeline.admin.operations import Json
from captcha_pipeline.model.states import Reason
from captcha_pipeline_cli.admin.backend import Place
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.hosting import api_key
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say

_CHOICES_SHOWN = 12
_OTHER_FUNCTIONS = 2  # the sweeper and the admin function


def check(place: Place, url: str, form: str | None, image_selector: str | None, *, solve: bool, as_json: bool) -> int:
    """Returns the exit status."""
    settings = place.local_settings()
    if solve and not place.stack:
        api_key()
    with place.open(settings, create=True) as backend:
        if solve:
            note("Loading the page and solving its CAPTCHA. This can take a minute or two.")
        answer = backend.ask("check", url=url, form=form, image_selector=image_selector, solve=solve)
    if as_json:
        print_json(answer)
    else:
        _print_check(answer)
    if problem := answer["problem"]:
        return 3 if problem["reason"] in (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.PAUSED) else 1
    return 0


def _print_check(answer: Json) -> None:
    if form := answer["form"]:
        print_table(
            [
                ("Target", answer["target"]),
                ("Page", answer["page"]),
                ("Form", f"{form['method']} {form['action']} ({form['encoding']}, {form['charset']})"),
                ("Widget", _widget(answer["widget"]) if answer["widget"] else "none found"),
            ]
        )
        say()
        print_table(map(_control, answer["controls"]), ("field", "kind", "notes", "choices"))
        say()
    if problem := answer["problem"]:
        say(f"Problem ({problem['reason']}): {problem['detail']}")
    elif answer["solve_seconds"] is not None:
        say(f"Solved in {answer['solve_seconds']} s. The token was dropped, and nothing was posted.")
    else:
        say("Nothing was bought or posted.")


def _widget(widget: Json) -> str:
    traits = [key if value is True else f"{key} {value}" for key, value in widget.items() if value and key != "type"]
    return ", ".join([widget["type"] or "unsupported", *traits])


def _control(control: Json) -> tuple[str, ...]:
    notes = [key.replace("_", " ") for key in ("required", "disabled", "has_default") if control[key]]
    choices = control["options"]
    more = [f"and {len(choices) - _CHOICES_SHOWN} more (see --json)"] if len(choices) > _CHOICES_SHOWN else []
    return control["name"], control["kind"], ", ".join(notes), " | ".join(choices[:_CHOICES_SHOWN] + more)


def doctor(place: Place, *, as_json: bool) -> int:
    """Returns the exit status."""
    if place.stack:
        stack = place.deployed()
        findings = [Finding(**found) for found in stack.ask("doctor")["findings"]]
        settings = stack.settings()
        try:
            unreserved = stack.unreserved_concurrency()
            findings.append(_quota(unreserved, settings.provider.threads, settings.aws.reserve_concurrency))
        except UserError as error:
            findings.append(Finding("Lambda quota", "warning", f"not read: {' '.join(str(error).split())}"))
    else:
        with place.open(place.local_settings(), create=True) as backend:
            findings = [Finding(**found) for found in backend.ask("doctor")["findings"]]
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print_table((finding.level, finding.subject, finding.detail) for finding in findings)
    return 1 if any(finding.level == "problem" for finding in findings) else 0


def _quota(unreserved: int, threads: int, reserved: bool) -> Finding:
    workers = max(threads, 2)
    needed = _OTHER_FUNCTIONS + (0 if reserved else workers)
    room = f"the account has {unreserved} unreserved executions"
    if unreserved < needed:
        return Finding("Lambda quota", "problem", f"{room}, and the stack needs {needed}. Ask AWS for a higher quota.")
    if not reserved:
        risk = "Other functions can crowd the workers out; set aws.reserve_concurrency"
        return Finding("Lambda quota", "warning", f"{room}. {risk} once there are {100 + workers}.")
    return Finding("Lambda quota", "ok", f"{room}, and the workers have their own")
