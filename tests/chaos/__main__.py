"""Runs jobs through kills, duplicates, crashes and faults, all on loopback. Exits with 1 if a promise broke."""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from psycopg.rows import tuple_row

import tests.conftest  # noqa: F401  (keeps every client on loopback)
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline.store.migrate import apply_migrations
from captcha_pipeline_hosts.local.postgres import LocalPostgres
from captcha_pipeline_testing.simulators import SimulatedProvider
from tests.chaos import workload
from tests.chaos.findings import broken_promises, wrong_values
from tests.chaos.sabotage import take_out_posting_commit
from tests.chaos.storm import Storm
from tests.chaos.troubles import Troubles
from tests.outcomes.reader import ResumingReader
from tests.portals.portal import PASSWORD, PASSWORD_ENV

BACKLOG = 150  # jobs sent and not yet ended: many times what the plan holds, so that most are parked
PROGRESS = """
    SELECT count(*), count(*) FILTER (WHERE ended), count(*) FILTER (WHERE ended AND job_id NOT LIKE 'mistyped%')
    FROM (SELECT job_id, state <> 'waiting' AND due_at IS NULL AS ended FROM captcha_jobs) job"""


def main():
    options = read_options()
    os.environ[PASSWORD_ENV] = PASSWORD
    with ExitStack() as stack:
        postgres = LocalPostgres(Path(stack.enter_context(tempfile.TemporaryDirectory())), {"fsync": "on"})
        stack.callback(postgres.stop, immediate=True)
        postgres.start()
        database = stack.enter_context(closing(Database(postgres.conninfo)))
        apply_migrations(database)
        query = partial(run_query, database)
        # It queues a task that is over the plan, so only the pipeline keeps the peak down.
        provider = SimulatedProvider(
            threads=workload.THREADS, weights=workload.WEIGHTS, solve_time=workload.solve_time, seed=options.seed
        )
        sites = workload.make_sites(provider)
        for simulator in (provider, *sites.values()):
            stack.enter_context(simulator)
        settings = partial(
            workload.make_settings, provider, sites, holds=not options.without_holds, seats=not options.without_seats
        )
        prepare = take_out_posting_commit if options.without_posting_commit else None
        storm = Storm(settings(with_typo=True), postgres, provider.key, options.seed, prepare)
        workload.inject_faults(provider, sites, options.seed, storm.kill_worker_of)
        jobs = workload.make_jobs(options.jobs, options.seed, sites)
        troubles = Troubles(storm, sites, jobs, database, query, settings(with_typo=False))
        reader = ResumingReader(postgres.conninfo)

        def end_sessions(_):
            for name in workload.PORTALS:
                sites[name].end_sessions()
            storm.counts["sign-outs"] += 1

        started = time.monotonic()
        with reader.reading(pause=0.25), storm.raging({end_sessions: 300}, options.mishaps_apart) as check_threads:
            run_until_settled(storm, troubles, jobs, query, options, check_threads)
        seconds = time.monotonic() - started
        print(f"{len(jobs)} jobs, seed {options.seed}, {seconds:.0f} s; simulated provider and sites")
        return report(jobs, storm, troubles, reader, query, provider, list(sites.values()))


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--jobs", type=positive, default=2000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="of the jobs and the faults; default: %(default)s")
    parser.add_argument(
        "--seconds", type=positive, default=600, help="a job that has not ended by then is lost; default: %(default)s"
    )
    parser.add_argument("--mishaps-apart", type=positive, default=1, help="this many times further; for a long run")
    parser.add_argument("--hosts", choices=["lambda", "pulling"], help="default: the one, then both, then the other")
    parser.add_argument("--without-posting-commit", action="store_true", help="break the workers, to see the run fail")
    parser.add_argument("--without-holds", action="store_true", help="turn holds off, to see the run fail")
    parser.add_argument("--without-seats", action="store_true", help="share the one draft, to see the run fail")
    return parser.parse_args()


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("should be 1 or more")
    return int(text)


def shapes_at(share_ended):
    return {shape for shape, runs in (("lambda", share_ended < 0.55), ("pulling", share_ended > 0.45)) if runs}


def run_until_settled(storm, troubles, jobs, query, options, check_threads):
    give_up_at = time.monotonic() + options.seconds
    bodies = [body for job_id, body in jobs.items() if workload.target_of(job_id) not in workload.TROUBLED]
    unheld = sum(workload.target_of(job_id) != "mistyped" for job_id in jobs)
    sent = 0
    while time.monotonic() < give_up_at:
        check_threads()
        share_ended = storm.jobs_ended / unheld
        storm.shapes = {options.hosts} if options.hosts else shapes_at(share_ended)
        more = bodies[sent : storm.jobs_ended + BACKLOG]
        storm.queue.send(more)
        sent += len(more)
        was_empty = not storm.queue.messages
        with suppress(DatabaseUnavailable):
            [(known, ended, unheld_ended)] = query(PROGRESS)
            if unheld_ended // 200 > storm.jobs_ended // 200:
                print(f"{ended} jobs have ended; {give_up_at - time.monotonic():.0f} s left", file=sys.stderr)
            storm.jobs_ended = max(storm.jobs_ended, unheld_ended)
            if unheld_ended >= unheld * 0.98:
                storm.calm.set()  # or duplicates and redrives would never let the queue run empty
            if was_empty and not storm.queue.messages and ended == len(jobs):
                return
            if was_empty and known < sent + troubles.jobs_sent:  # an outage sent the rest to the DLQ, unrecorded
                storm.queue.redrive()
            troubles.go_on(storm.jobs_ended / unheld)
        time.sleep(0.2)


def report(jobs, storm, troubles, reader, query, provider, sites):
    states = dict(query("SELECT job_id, state FROM captcha_jobs"))
    results = dict(query("SELECT job_id, reason FROM captcha_results"))
    faults = sum(bool(request.fault) for simulator in (provider, *sites) for request in simulator.requests())
    ends = dict(query("SELECT state || ' (' || reason || ')', count(*) FROM captcha_jobs GROUP BY 1"))
    for counts in ({**storm.counts, "provider and site faults": faults}, ends):
        print(", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    print()
    findings = broken_promises(jobs, states, results, sites, storm.queue.dead_letters)
    findings["filings with values that are not their job's"] = wrong_values(jobs, sites)
    findings |= troubles.findings() | reader.findings()
    for name, job_ids in findings.items():
        examples = f"  ({', '.join(sorted(map(str, job_ids))[:5])})" if job_ids else ""
        print(f"{name:48}{len(job_ids)}{examples}")
    for job_id in sorted({min(map(str, job_ids)) for job_ids in findings.values() if job_ids} & states.keys()):
        history = query(f"SELECT state, reason, detail FROM captcha_history WHERE job_id = '{job_id}' ORDER BY id")
        print(f"\n{job_id}:", *(" ".join(entry) for entry in history[-12:]), sep="\n    ", end="\n\n")
    unknown = [job_id for job_id, state in states.items() if state == "unknown"]
    posted = sum(any(site.accepted(job_id) for site in sites) for job_id in unknown)
    figures = {
        "peak weight at the provider": f"{provider.peak_weight} of {provider.threads} threads",
        "unknown": f"{len(unknown) / len(jobs):.1%} ({len(unknown)} jobs; the site had accepted {posted})",
        "settled by a lookup": Counter(results.values())["looked_up"],
        "posted under the wrong rule": len(troubles.spoiled),
        "events": f"{len(reader.seen)}, read in {reader.resumes} sittings",
    }
    for name, figure in figures.items():
        print(f"{name:48}{figure}")
    is_broken = any(findings.values()) or provider.peak_weight > provider.threads
    print("\nA promise was broken." if is_broken else "\nEvery promise held.")
    return int(is_broken)


def run_query(database, statement):
    """Rides out a crash of Postgres."""
    return database.run(lambda it: it.cursor(row_factory=tuple_row).execute(statement).fetchall(), Deadline.after(60))


if __name__ == "__main__":
    sys.exit(main())
