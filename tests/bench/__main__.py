"""`make bench`, or `make bench ARGS="share store"` for some parts. Linux only; all of it on loopback, simulated."""

import argparse
import os
import platform
import signal
import sys
import time
from pkgutil import resolve_name

import tests.conftest  # noqa: F401 (keeps every client on loopback)

# Each yields (measure, figure) or (measure, figure, comparison, target). They are imported one at a time, and job files
# come first, because a child's peak memory counts from this process's size.
PARTS = {
    "job-files": "job_files:measure",
    "batch-plan": "batch_plan:measure",
    "judging": "judging:measure",
    "cold-start": "cold_start:measure",
    "processor": "own_time:processor_time",
    "round-trips": "own_time:round_trips",
    "store": "store:backlog",
    "status": "status:measure",
    "console": "console:measure",
    "targets": "admission:many_targets",
    "admission": "admission:rate",
    "share": "throughput:share",
    "rabbitmq": "backlog:rabbitmq",
    "sqs": "backlog:sqs",
    "lambda": "backlog:lambda_shape",
    "faults": "throughput:faults",
    "threads": "throughput:many_threads",
    "scale": "throughput:scale",
}
BESIDE_RELEASE = ["processor", "round-trips", "admission", "share", "threads", "rabbitmq", "lambda", "cold-start"]
COMPARISONS = {"<": float.__lt__, "<=": float.__le__, ">=": float.__ge__}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*PARTS, "beside-release"]))
    names = parser.parse_args().parts or list(PARTS)
    names = [part for name in names for part in (BESIDE_RELEASE if name == "beside-release" else [name])]
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; simulated provider and site"
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped
    missed = 0
    for name in names:
        started = time.monotonic()
        for measure, figure, *target in resolve_name(f"tests.bench.{PARTS[name]}")():
            met = not target or COMPARISONS[target[0]](float(figure), float(target[1]))
            missed += not met
            verdict = f"{target[0]} {target[1]}: {'met' if met else 'MISSED'}" if target else ""
            print(f"{measure:78}{figure:10.3f}  {verdict}", flush=True)
        print(f"({name} took {time.monotonic() - started:.0f} s)\n", flush=True)
    return bool(missed)


sys.exit(main())
