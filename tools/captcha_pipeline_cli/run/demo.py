"""`demo`: twenty jobs between a simulated provider and a simulated site, some of them in trouble."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from captcha_pipeline.config import Settings
from captcha_pipeline_cli.output.printing import note, print_table, say
from captcha_pipeline_cli.run.plain_log import showing_log
from captcha_pipeline_cli.run.signals import Signals
from captcha_pipeline_cli.run.watching import watch
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import RowOutcome, open_destination, plan, start
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_testing.simulators import (
    Code,
    Refuse,
    Reset,
    SimulatedProvider,
    SimulatedSite,
    Status,
    Unsolvable,
)

_ORDINARY_JOBS = 12
_TYPES = ("recaptcha_v2", "recaptcha_v3", "turnstile", "image")
_TIMING = {"first_wait": 0.3, "poll_interval": 0.1, "retry_delay": 0.5, "sweep_interval": 0.2}


def run_demo() -> int:
    note("The solver and the site are simulated, on this machine: no CAPTCHA is solved and nothing is bought.")
    note("The handler and Postgres are the real ones. Failures show as they happen.")
    with (
        Signals() as signals,
        SimulatedProvider(solve_time=lambda random: random.uniform(0.4, 0.9)) as provider,
        SimulatedSite(provider) as site,
        TemporaryDirectory(prefix="captcha-pipeline-demo-") as folder,
    ):
        troubled = _arrange_trouble(provider, site)
        ordinary = [site.job(f"order-{number + 1}", _TYPES[number % len(_TYPES)]) for number in range(_ORDINARY_JOBS)]
        path = Path(folder, "jobs.jsonl")
        path.write_text("".join(json.dumps(job) + "\n" for job in ordinary + troubled))
        settings = Settings.model_validate(
            {"provider": {"base_url": provider.url}, "timing": _TIMING, "targets": {"demo": site.target()}}
        )
        with (
            JobFile(path) as jobs,
            open_destination(Place(state=Path(folder, "state")), settings, key=provider.key) as destination,
            showing_log(every_change=False),
        ):
            filing = start(plan(jobs, destination))
            with signals.first_calling(filing.stop):
                watch(filing)
            results = filing.outcomes()
        _report(results, provider, site)
    return 0 if all(result.has_ended for result in results) else 1


def _arrange_trouble(provider: SimulatedProvider, site: SimulatedSite) -> list[dict[str, Any]]:
    provider.inject("poll", Status(502), times=2, job_id="polls-get-502")
    provider.inject("submit", Code("ERROR_NO_SLOT_AVAILABLE"), job_id="provider-busy")
    provider.inject("submit", Unsolvable(), job_id="unsolvable-once")
    provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"), times=None, job_id="wrong-site-key")
    site.inject("page", Status(500), job_id="page-down-once")
    site.inject("post", Refuse(), times=None, job_id="always-refused")
    site.inject("post", Reset(after=True), job_id="reply-lost")
    return [
        *map(site.job, ("polls-get-502", "provider-busy", "unsolvable-once", "page-down-once")),
        *map(site.job, ("reply-lost", "always-refused", "wrong-site-key")),
        site.job("not-declared", pageurl="https://shop.example.test/contact", submit_url=None),
    ]


def _report(results: list[RowOutcome], provider: SimulatedProvider, site: SimulatedSite) -> None:
    """Solves and posts are counted by the simulators, not by the pipeline."""
    groups: dict[tuple[str, ...], list[RowOutcome]] = {}
    for number, result in enumerate(results):
        name = "ordinary jobs" if number < _ORDINARY_JOBS else result.job_id
        groups.setdefault((name, result.state, result.reason), []).append(result)
    rows = []
    for (name, *outcome), group in groups.items():
        attempts = sum(result.attempts for result in group)
        solves = sum(len(provider.tasks(result.job_id)) for result in group)
        accepted = sum(len(site.accepted(result.job_id)) for result in group)
        label = f"{len(group)} {name}" if len(group) > 1 else name
        rows.append((label, *outcome, attempts, solves, accepted))
    repeated = sum(len(site.accepted(result.job_id)) > 1 for result in results)
    say()
    print_table(rows, ("job", "state", "reason", "attempts", "solves", "accepted"))
    say()
    say("The site accepted reply-lost, then cut the line. It is not posted again: a person decides.")
    say(
        f"Posted twice: {repeated}. Most tasks at the simulated solver at once: "
        f"{provider.peak_weight} of {provider.threads}."
    )
