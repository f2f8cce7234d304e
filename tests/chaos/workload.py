"""The jobs, the settings, and the faults that the provider and the sites play."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass

from captcha_pipeline.config import Settings
from captcha_pipeline_testing.simulators import (
    Code,
    Drip,
    Empty,
    Fault,
    Hang,
    Refuse,
    Reset,
    SimulatedSite,
    Status,
    Unsolvable,
)
from tests.portals.portal import SimulatedPortal
from tests.support.one_draft_portal import OneDraftPortal

THREADS = 40
TROUBLED = {"mistyped": 40, "down": 20}  # the most jobs that each gets
PORTALS = ("portal", "drafts")
MOST_DRAFTS = 300  # they run one at a time
WEIGHTS = {"recaptcha_v2": 2, "recaptcha_v3": 3, "turnstile": 5, "image": 1}
TIMING = {
    "first_wait": 0.2,
    "poll_interval": 0.15,
    "solve_deadline": 2,
    "http_timeout": 1,
    "retry_delay": 0.3,
    "visibility_timeout": 6.5,
    "task_lifetime": 2,
    "sweep_interval": 1,  # for each pulling worker
}


def solve_time(generator):
    """Below task_lifetime, which is the condition of the promise about the plan."""
    return generator.uniform(0.1, 0.5)


def make_sites(provider):
    """By target. `mistyped` and `down` are the troubled ones."""
    sites = {
        name: SimulatedSite(provider, idempotent=name == "idempotent") for name in ("plain", "idempotent", *TROUBLED)
    }
    return sites | {"portal": SimulatedPortal(provider, widget_at=2), "drafts": OneDraftPortal(provider)}


def make_settings(provider, sites, *, with_typo, holds, seats):
    targets = {name: site.target() for name, site in sites.items()}
    refusals = [{"text": "Not accepted"}, {"text": "errorlist"}, {"redirect": "/login"}]
    for name in PORTALS:
        targets[name] |= {"failure": refusals, "lookup": sites[name].lookup()}
    targets["portal"]["max_concurrent"] = THREADS  # it keeps a draft for each session; `drafts` has the default
    targets["plain"]["failure"] = [targets["plain"]["failure"], {"status": 403}]
    if not seats:
        targets["drafts"]["max_concurrent"] = THREADS
    if with_typo:
        targets["mistyped"]["success"] = {"text": "Thank yuo"}
    return Settings.model_validate(
        {
            "provider": {"base_url": provider.url, "threads": THREADS, "submits_per_second": 1000},
            "timing": TIMING,
            "types": {name: {"weight": weight} for name, weight in WEIGHTS.items()},
            "breakers": {} if holds else {"target_misses": 0},
            "targets": targets,
        }
    )


def make_jobs(count, seed, sites):
    """Bodies by job id, which starts with the target's name. One in a hundred has a site key that cannot work."""
    generator = random.Random(f"{seed} jobs")
    troubled = [name for name, most in TROUBLED.items() for _ in range(min(most, count // 8))]
    drafts = ["drafts"] * min(MOST_DRAFTS, count // 15)
    others = generator.choices(["plain", "idempotent", "portal"], [65, 20, 15], k=count - len(troubled) - len(drafts))
    generator.shuffle(others := others + drafts)
    jobs = {}
    for number, name in enumerate(others + troubled):
        job_id = f"{name}-{number}{'-doomed' if generator.random() < 0.01 and name in ('plain', 'idempotent') else ''}"
        kind = (
            {} if name in PORTALS else {"type": "turnstile" if name == "mistyped" else generator.choice(list(WEIGHTS))}
        )
        if name not in PORTALS:
            kind["fields"] = {"name": f"Name of {job_id}", "email": f"{job_id}@example.test"}
        jobs[job_id] = json.dumps(sites[name].job(job_id, **kind))
    return jobs


def target_of(job_id):
    return job_id.partition("-")[0]


@dataclass(eq=False)
class KillCaller(Fault):
    """Kills the worker that made the request. A kill at a random moment seldom hits so short a window."""

    kill: Callable[[str], None]

    def act(self, exchange):
        self.kill(exchange.request.job_id)


def inject_faults(provider, sites, seed, kill):
    def sometimes(simulator, name, endpoint, share, faults):
        generator = random.Random(f"{seed} {name} {endpoint}")
        simulator.inject(endpoint, lambda _: generator.choice(faults) if generator.random() < share else None, None)

    bad_key = Code("ERROR_WRONG_GOOGLEKEY")
    provider.inject("submit", lambda request: bad_key if str(request.job_id).endswith("doomed") else None, None)
    killed = KillCaller(kill, after=True)
    no_task = [Code("ERROR_SERVER_ERROR"), Code("ERROR_NO_SLOT_AVAILABLE"), Status(502)]
    sometimes(provider, "provider", "submit", 0.04, [*no_task, Unsolvable(), Reset(after=True), killed])
    sometimes(provider, "provider", "poll", 0.03, [Status(502), Reset(), Empty(), Code("ERROR_SERVER_ERROR")])
    not_accepted = [Refuse(), Refuse(), Status(403), Status(429, headers={"Retry-After": "0"}), Status(502), Reset()]
    accepted = [Reset(after=True), Hang(after=True), Drip(after=True), Status(500, after=True), killed, killed]
    for name, site in sites.items():
        if name not in TROUBLED:
            sometimes(site, name, "page", 0.02, [Status(500), Reset(), Hang(), Status(429)])
            sometimes(site, name, "post", 0.15 if name in PORTALS else 0.06, not_accepted + accepted)
    for name in PORTALS:
        sometimes(sites[name], name, "step", 0.04, not_accepted + accepted)
        for endpoint in ("sign_in", "lookup"):
            sometimes(sites[name], name, endpoint, 0.03, [Status(502), Reset(), Hang()])
