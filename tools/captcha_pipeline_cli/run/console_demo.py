"""`demo --console`: the console on the simulators, with some jobs, a sample workbook and three checks."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import tomlkit

from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.run.console import serve_until_stopped
from captcha_pipeline_client import batches
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from captcha_pipeline_client.uploads.file_names import Arriving
from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_testing.simulators import Refuse, Request, Reset, SimulatedProvider, SimulatedSite, Status

_TIMING = {"first_wait": 0.5, "poll_interval": 0.2, "retry_delay": 1, "sweep_interval": 0.5}
_CHECKS = {"contact": "recaptcha_v2", "newsletter": "turnstile", "support": "recaptcha_v3"}


def run_console_demo(port: int) -> None:
    note("The solver and the sites are simulated, on this machine: no CAPTCHA is solved and nothing is bought.")
    with (
        SimulatedProvider(solve_time=lambda random: random.uniform(0.6, 1.6)) as provider,
        SimulatedSite(provider, latency=0.05) as site,
        TemporaryDirectory(prefix="captcha-pipeline-demo-") as scratch,
    ):
        folder = Path(scratch)
        _write_settings(folder / "pipeline.toml", provider, site)
        _arrange_trouble(site)
        workplace = Workplace(Place(state=folder / "state", config=folder / "pipeline.toml"), key=provider.key)

        def add_work() -> None:
            _upload_workbook(workplace, folder / "returns.xlsx", f"{site.url}/portal/recaptcha_v2")
            _start_orders(workplace, folder / "orders.jsonl", site)
            note(f'A sample workbook waits under "File a workbook". It is also at {folder / "returns.xlsx"}.')

        serve_until_stopped(workplace, port, add_work)


def _write_settings(path: Path, provider: SimulatedProvider, site: SimulatedSite) -> None:
    rules = {"invalid": {"selector": "[role=alert]"}, "record_days": 30, "max_per_minute": 600}
    checks = {
        name: {"pageurl": f"{site.url}/{name}/{kind}", "type": kind, "every": "10s", "fields": {"name": "Check {time}"}}
        for name, kind in _CHECKS.items()
    }
    targets = {"portal": site.target(paths=["/portal"], **rules), "website": site.target(**rules)}
    settings = {"provider": {"base_url": provider.url}, "timing": _TIMING, "targets": targets, "checks": checks}
    path.write_text(tomlkit.dumps(settings))


def _arrange_trouble(site: SimulatedSite) -> None:
    def refuse_a_mistyped_address(request: Request) -> Status | None:
        is_mistyped = request.value("email").endswith(".tset")
        return Status(422, '<p role="alert">This email address is not registered.</p>') if is_mistyped else None

    site.inject("post", refuse_a_mistyped_address, times=None)
    site.inject("post", Reset(after=True), job_id="R-1017")
    site.inject("post", Refuse(), times=None, job_id="order-7")
    for number in (4, 11, 19):
        queued = f"<h1>We are busy</h1><p>Your request is number {number + 230} in line.</p>"
        site.inject("post", Status(200, queued), job_id=f"order-{number}")
    site.inject("page", Status(502), times=None, path="/support/recaptcha_v3")


def _upload_workbook(workplace: Workplace, path: Path, pageurl: str) -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Returns"
    sheet.append(["Ref", "Name", "E-mail", "Topic", "Message", "Our notes"])
    for number in range(1, 41):
        email = f"branch{number}@example.{'tset' if number == 6 else 'test'}"
        topic, message = "billing" if number % 3 else "general", f"Return of delivery {7200 + number * 7}"
        sheet.append(
            [f"R-{1000 + number}", f"Branch {number}", email, topic, message, "" if number % 5 else "call first"]
        )
    book.save(path)
    with path.open("rb") as content:
        workplace.uploads.add(Arriving(path.name, content), [], SheetMapping(pageurl=pageurl))


def _start_orders(workplace: Workplace, path: Path, site: SimulatedSite) -> None:
    jobs = [
        site.job(f"order-{number}", fields={"name": f"Order {number}", "email": f"order{number}@example.test"})
        for number in range(1, 31)
    ]
    path.write_text("".join(json.dumps(job) + "\n" for job in jobs))
    batches.start(batches.plan(JobFile(path), workplace.destination))
