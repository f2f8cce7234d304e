"""`doctor`. The library does the looking, so that on a stack it is done from the stack."""

from dataclasses import asdict

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.operations.diagnosis import Doctor, Finding
from captcha_pipeline_cli.output.printing import print_json, print_table
from captcha_pipeline_client.backends.place import Place

_OTHER_FUNCTIONS = 2  # the sweeper and the admin function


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
