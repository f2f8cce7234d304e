"""Runs jobs through kills, duplicates, crashes and faults, all on loopback. Exits with 1 if a promise broke."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg

import tests.conftest  # noqa: F401  (keeps every client on loopback)
from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import apply_migrations
from captcha_pipeline_cli.local.postgres import LocalPostgres
from captcha_pipeline_cli.simulators import SimulatedProvider, SimulatedSite
from tests.chaos import workload
from tests.chaos.findings import broken_promises
from tests.chaos.sabotage import take_out_posting_commit
from tests.chaos.storm import Storm

BACKLOG = 150  # jobs sent and not yet ended: many times what the plan holds, so that most are parked and woken
PROGRESS = "SELECT count(*), count(*) FILTER (WHERE state <> 'waiting' AND due_at IS NULL) FROM captcha_jobs"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--jobs", type=positive, default=2000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="of the jobs and the faults; default: %(default)s")
    parser.add_argument(
        "--seconds", type=positive, default=600, help="a job that has not ended by then is lost; default: %(default)s"
    )
    parser.add_argument("--without-posting-commit", action="store_true", help="break the workers, to see the run fail")
    options = parser.parse_args()

    with ExitStack() as stack:
        postgres = LocalPostgres(Path(stack.enter_context(tempfile.TemporaryDirectory())), {"fsync": "on"})
        stack.callback(postgres.stop, immediate=True)
        postgres.start()
        with closing(Database(postgres.conninfo)) as database:
            apply_migrations(database)
        # It queues a task that is over the plan, so only the pipeline keeps the peak down.
        provider = SimulatedProvider(
            threads=workload.THREADS, weights=workload.WEIGHTS, solve_time=workload.solve_time, seed=options.seed
        )
        sites = {"plain": SimulatedSite(provider), "idempotent": SimulatedSite(provider, idempotent=True)}
        for simulator in (provider, *sites.values()):
            stack.enter_context(simulator)
        prepare = take_out_posting_commit if options.without_posting_commit else None
        storm = Storm(workload.make_settings(provider, sites), postgres, provider.key, options.seed, prepare)
        workload.inject_faults(provider, sites, options.seed, storm.kill_worker_of)
        jobs = workload.make_jobs(options.jobs, options.seed, sites)

        started = time.monotonic()
        run_until_settled(storm, postgres, list(jobs.values()), started + options.seconds)
        seconds = time.monotonic() - started
        print(f"{len(jobs)} jobs, seed {options.seed}, {seconds:.0f} s; simulated provider and sites")
        return report(jobs, storm, postgres, provider, list(sites.values()))


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("should be 1 or more")
    return int(text)


def run_until_settled(storm, postgres, bodies, give_up_at):
    sent = 0
    with storm.raging() as check_threads:
        while time.monotonic() < give_up_at:
            check_threads()
            more = bodies[sent : storm.jobs_ended + BACKLOG]
            storm.queue.send(more)
            sent += len(more)
            was_empty = not storm.queue.messages
            with suppress(psycopg.OperationalError):
                [(known, ended)] = query(postgres, PROGRESS)
                if ended // 200 > storm.jobs_ended // 200:
                    print(f"{ended} jobs have ended; {give_up_at - time.monotonic():.0f} s left", file=sys.stderr)
                storm.jobs_ended = max(storm.jobs_ended, ended)
                if ended >= len(bodies) * 0.98:
                    storm.calm.set()  # or duplicates and redrives would never let the queue run empty
                if was_empty and not storm.queue.messages and ended == len(bodies):
                    return
                if was_empty and ended == known < sent:  # an outage sent the rest to the DLQ, unrecorded
                    storm.queue.redrive()
            time.sleep(0.3)


def report(jobs, storm, postgres, provider, sites):
    states = dict(query(postgres, "SELECT job_id, state FROM captcha_jobs"))
    results = [job_id for (job_id,) in query(postgres, "SELECT job_id FROM captcha_results")]
    faults = sum(bool(request.fault) for simulator in (provider, *sites) for request in simulator.requests())
    for counts in ({**storm.counts, "provider and site faults": faults}, Counter(states.values())):
        print(", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    print()
    findings = broken_promises(jobs, states, results, sites, storm.queue.dead_letters)
    for name, job_ids in findings.items():
        examples = f"  ({', '.join(sorted(job_ids)[:5])})" if job_ids else ""
        print(f"{name:40}{len(job_ids)}{examples}")
    unknown = [job_id for job_id, state in states.items() if state == "unknown"]
    posted = sum(any(site.accepted(job_id) for site in sites) for job_id in unknown)
    print(f"{'peak weight at the provider':40}{provider.peak_weight} of {provider.threads} threads")
    print(f"{'unknown':40}{len(unknown) / len(jobs):.1%} ({len(unknown)} jobs; the site had accepted {posted})")
    is_broken = any(findings.values()) or provider.peak_weight > provider.threads
    print("\nA promise was broken." if is_broken else "\nEvery promise held.")
    return int(is_broken)


def query(postgres, statement):
    with psycopg.connect(postgres.conninfo) as connection:
        return connection.execute(statement).fetchall()


if __name__ == "__main__":
    sys.exit(main())
