"""Keeps the console open until a signal comes."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import entry_points

from captcha_pipeline_cli.output.printing import note, say
from captcha_pipeline_cli.run.plain_log import showing_log
from captcha_pipeline_cli.run.signals import Signals
from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK

Serving = Callable[[Workplace, int], AbstractContextManager[str]]


def serve_until_stopped(workplace: Workplace, port: int, on_open: Callable[[], None] = lambda: None) -> None:
    serving: Serving = entry_points(group="captcha_pipeline")["console"].load()
    with Signals() as signals, signals.first_calling(lambda: None), showing_log(every_change=False), workplace:
        with serving(workplace, port) as address:
            on_open()
            note("Open this address in a browser on this machine. Whoever has it can use the console. Ctrl-C stops it.")
            say(address)
            while not signals.came:
                time.sleep(SIGNAL_CHECK)
        note("Stopping. The jobs in flight finish first; Ctrl-C again does not wait for them.")
