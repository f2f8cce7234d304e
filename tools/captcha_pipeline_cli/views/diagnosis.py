"""`check` and `doctor`. The library does the looking, so that on a stack it is done from the stack."""

from dataclasses import asdict
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.diagnosis import Doctor, Finding
from captcha_pipeline.operations.operation import Json
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say
from captcha_pipeline_cli.views.form_report import command_line, print_form, print_warnings, toml_text
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.sheets.template import require_new_sheet, write_template
from captcha_pipeline_hosts.local.resources import api_key

_WAITS_FOR_A_PERSON = (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.KEY_UNREADABLE, Reason.PAUSED, Reason.TARGET_HELD)
_OTHER_FUNCTIONS = 2  # the sweeper and the admin function


def check(place: Place, request: Json, template: Path | None, *, as_json: bool) -> int:
    """`request` holds the keys of the admin event. Returns the exit status."""
    settings = place.local_settings()
    if template:
        require_new_sheet(template)
    if request["solve"] and not place.stack:
        api_key()
    with place.open(settings, create=True) as backend:
        if request["solve"]:
            note("Loading the page and solving its CAPTCHA. This can take a minute or two.")
        answer = backend.ask("check", **request)
    if as_json:
        print_json(answer)
    else:
        _print_check(answer, solve=request["solve"])
    if template:
        _offer_template(template, answer, place, request)
    if problem := answer["problem"]:
        return 3 if problem["reason"] in _WAITS_FOR_A_PERSON else 1
    return 0


def _print_check(answer: Json, *, solve: bool) -> None:
    if answer["form"]:
        print_form(answer)
    if lacking := answer.get("lacking"):
        say(f"Add to the target {answer['target']}, unless each job gives them:")
        for key, value in lacking.items():
            say(f"  {key} = {toml_text(value)}")
    print_warnings(answer)
    if problem := answer["problem"]:
        say(f"Problem ({problem['reason']}): {problem['detail']}")
    elif answer["solve_seconds"] is not None:
        say(f"Solved in {answer['solve_seconds']} s. The token was dropped, and nothing was posted.")
    else:
        say(f"{'This page needs no solve. ' if solve else ''}Nothing was bought or posted.")


def _offer_template(path: Path, answer: Json, place: Place, request: Json) -> None:
    if not answer["form"]:
        note(f"{path} was not written, since no form was read.")
        return
    if "fields" not in answer:
        raise UserError(f"{path} was not written: the stack runs an earlier release. Deploy this one.")
    write_template(path, answer["fields"])
    where = {"--stack": place.stack, "--config": place.config, "--state": place.state}
    where["--database-url"] = place.database_url and "URL"  # it can hold a password
    flags = (part for flag, value in where.items() if value for part in (flag, value))
    next_command = command_line("send" if place.stack else "run", path, "--pageurl", request["url"], *flags)
    note(f"Wrote {path}. Fill in a row for each job, then: {next_command}")


def doctor(place: Place, *, as_json: bool) -> int:
    """Returns the exit status."""
    if place.stack:
        stack = place.deployed()
        findings = stack.perform(Doctor()).findings
        settings = stack.settings()
        try:
            unreserved = stack.unreserved_concurrency()
            findings.append(_quota(unreserved, settings.provider.threads, settings.aws.reserve_concurrency))
        except UserError as error:
            findings.append(Finding("Lambda quota", "warning", f"not read: {' '.join(str(error).split())}"))
    else:
        with place.open(place.local_settings(), create=True) as backend:
            findings = backend.perform(Doctor()).findings
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    else:
        print_table((finding.level, finding.subject, finding.detail) for finding in findings)
    return 1 if any(finding.level == "problem" for finding in findings) else 0


def _quota(unreserved: int, threads: int, reserved: bool) -> Finding:
    workers = max(threads, 2)
    needed = _OTHER_FUNCTIONS + (0 if reserved else workers)
    spare = f"the account has {unreserved} unreserved executions"
    if unreserved < needed:
        return Finding("Lambda quota", "problem", f"{spare}, and the stack needs {needed}. Ask AWS for a higher quota.")
    if not reserved:
        risk = "Other functions can crowd the workers out; set aws.reserve_concurrency"
        return Finding("Lambda quota", "warning", f"{spare}. {risk} once there are {100 + workers}.")
    return Finding("Lambda quota", "ok", f"{spare}, and the workers have their own")
