"""A team's pipeline on a bad morning, and a walk through every page of its console."""

import json
from contextlib import contextmanager

import boto3
import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_testing.simulators import Reset, Status
from tests.bench.filling import fill_checks, fill_jobs
from tests.console.desk import follow, open_desk, press, see, write_settings, write_workbook

CHECKS = ["contact", "newsletter", "password-reset", "quote", "support"]
# Fewer jobs at night and at weekends, and none left unknown from before.
_OFFICE_HOURS = """
    DELETE FROM captcha_jobs WHERE state = 'unknown' OR abs(hashtext(job_id)) % 100 >
        (55 - 40 * cos((extract(hour FROM changed_at) - 1) * pi() / 12))
        * (ARRAY[1, 0.8, 0.9, 0.7, 0.85, 0.3, 0.2])[extract(isodow FROM changed_at)];
    DELETE FROM captcha_successes;
    INSERT INTO captcha_successes SELECT type, target, count(*), max(changed_at) FROM captcha_jobs
    WHERE state = 'succeeded' GROUP BY type, target"""


@contextmanager
def bad_morning(rig, folder, moto_url, *, days=2, jobs=2000):
    site = rig.site
    rules = {"invalid": {"selector": "[role=alert]"}, "record_days": 30}
    lookup = {"url": site.url + "/search?ref={job_id}", "found": {"text": "Received"}}
    rig.table["targets"] = {
        "customs": site.target(paths=["/customs"], **rules),
        "returns-portal": site.target(paths=["/returns"], lookup=lookup, **rules),
        "website": site.target(paths=[f"/{name}" for name in CHECKS]),
    }
    rig.table["checks"] = {name: {"pageurl": f"{site.url}/{name}/recaptcha_v2", "every": "5m"} for name in CHECKS}
    rig.settings = Settings.model_validate(rig.table)
    fill_jobs(rig.conninfo, jobs, ["customs", "returns-portal"])
    rig.sql(_OFFICE_HOURS)
    fill_checks(rig.conninfo, rig.settings, days)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPTCHAAI_API_KEY", rig.key)
        patch.setenv("AWS_ENDPOINT_URL", moto_url)
        queue_url, send_dead_letter = _queues()
        _cause_trouble(rig, send_dead_letter)
        place = Place(database_url=rig.conninfo, config=write_settings(folder, rig))
        with open_desk(place, queue_url=queue_url) as desk:
            yield desk


def _queues():
    sqs = boto3.client("sqs")
    dead_letters = sqs.create_queue(QueueName="console-dlq")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=dead_letters, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    policy = json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 5})
    queue = sqs.create_queue(QueueName="console", Attributes={"RedrivePolicy": policy})["QueueUrl"]
    return queue, lambda body: sqs.send_message(QueueUrl=dead_letters, MessageBody=body)


def _cause_trouble(rig, send_dead_letter):
    site = rig.site

    def deliver(job_id, under):
        address = f"{site.url}/{under}/recaptcha_v2"
        fields = {"name": f"Branch {job_id[-2:]}", "email": "returns@example.test", "message": "Two pallets, damaged"}
        rig.deliver(job := site.job(job_id, pageurl=f"{address}?job={job_id}", submit_url=None, fields=fields))
        return job

    for number in (41, 42, 43):
        site.inject("post", Status(200, f"<h1>We are busy</h1><p>Your request is number {number + 190} in line.</p>"))
        deliver(f"R-10{number}", "returns")
        deliver(f"R-20{number}", "returns")
        deliver(f"R-30{number}", "returns")
    site.inject("post", Reset(after=True))
    deliver("R-1077", "returns")
    site.inject("page", Status(200, "<h1>Closed for maintenance</h1>"), times=5)
    failed = [deliver(f"C-77{number}", "customs") for number in range(10, 19)][:3]
    for body in (*map(json.dumps, failed), '{"job_id": "C-7801", "page_url": "https://customs.example.test"}'):
        send_dead_letter(body)
    site.inject("page", Status(502), times=None, path="/support/recaptcha_v2")
    for _ in range(2):
        rig.operate("checks", name="support", run=True)
        while rig.pipeline.run_next():
            pass
        rig.pipeline.sweep()


def tour(page, desk, rig, folder):
    """Yields each page's name while the browser shows it."""
    desk.visit(page)
    for name, path in {
        "overview": "/?range=week",
        "jobs": "/jobs",
        "no-jobs": "/jobs?id=none",
        "job": "/jobs/job?id=R-3041",
        "unknown-job": "/jobs/job?id=R-1041",
        "dead-letters": "/dead-letters",
        "checks": "/checks?range=week",
        "check": "/checks/check?name=support",
        "error": "/jobs/job?id=none",
        "teach": "/settle/teach?id=R-1041",
        "settle": "/settle",
    }.items():
        page.goto(desk.origin + path)
        yield name
    page.get_by_label("Tick every job of this group").first.check()
    page.get_by_role("button", name="Filed", exact=True).first.click()
    see(page, "Mark 3 jobs as filed?")
    yield "confirm"
    yield from _filing(page, rig, folder)
    follow(page, "Set up a form")
    page.get_by_label("Address of the form").fill(f"{rig.site.url}/claims/turnstile")
    page.get_by_label("On what basis").fill("Our own site")
    yield "set-up"
    press(page, "Read the form")
    see(page, "Days to keep")
    yield "set-up-form"
    page.goto(page.url.replace("/set-up/form", "/set-up/account"))
    yield "set-up-account"


def _filing(page, rig, folder):
    follow(page, "File a workbook")
    page.get_by_label("Workbook", exact=True).set_input_files(write_workbook(folder / "Returns March.xlsx", 9))
    page.get_by_label("Address of the form").fill(f"{rig.site.url}/returns/recaptcha_v2")
    yield "upload"
    press(page, "Upload")
    see(page, "Where each column goes")
    yield "columns"
    press(page, "Show the plan")
    see(page, "as it will be sent")
    yield "plan"
    rig.site.inject("post", Status(422, '<p role="alert">This email address is not registered.</p>'), job_id="R-4")
    last = rig.site.hold("post", job_id="R-9")
    press(page, "File all 9 rows")
    see(page, "The latest rows")
    yield "progress"
    last.release()
    see(page, "Download the results")
    yield "results"
    follow(page, "Correct R-4")
    yield "correct"
