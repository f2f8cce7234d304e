"""A sweeper in a process of its own, which sweeps once for each line of its input, and may die where the line says."""

import os
import signal
import sys
from contextlib import nullcontext
from itertools import count
from unittest.mock import patch

from captcha_pipeline.config import load_settings
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, check_runs, notices


def die_before(owner, name, call=1):
    original, calls = getattr(owner, name), count(1)

    def fatal(*arguments, **keywords):
        if next(calls) == call:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **keywords)

    return patch.object(owner, name, fatal)


DEATHS = {
    "live": nullcontext,
    "starting": lambda: die_before(check_runs, "start", call=25),
    "announcing": lambda: die_before(notices, "add"),
    "notified": lambda: die_before(notices, "remove"),
}


def sweep_on_request(pipeline):
    while line := sys.stdin.readline().strip():
        with DEATHS[line]():
            pipeline.sweep()
        print("swept", flush=True)
    os._exit(0)


def main(config, conninfo):
    """Each life is a fork, so that a death costs no imports."""
    settings = load_settings(config)
    while True:
        if (child := os.fork()) == 0:
            sweep_on_request(Pipeline(settings, Database(conninfo), "", None, pulls=True))
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
            return
        print("killed", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
