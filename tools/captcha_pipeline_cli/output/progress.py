"""Progress on standard error, with the time left: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from captcha_pipeline_cli.output.printing import note

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(verb: str, total: int, done_before: int = 0, *, bar: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how many jobs are done. Do without the `bar` while printing to standard output."""
    console = Console(stderr=True)
    display = Progress(
        *(verb, MofNCompleteColumn(), BarColumn(), TimeElapsedColumn(), "so far,", TimeRemainingColumn(), "left"),
        console=console,
        refresh_per_second=2,
        speed_estimate_period=600,  # a job takes half a minute
        redirect_stdout=False,
        transient=True,
    )
    task_id = display.add_task("", total=total, completed=done_before)
    is_drawn = bar and console.is_terminal
    last_line = time.monotonic()

    def show(done: int) -> None:
        nonlocal last_line
        display.update(task_id, completed=min(done, total))
        if not is_drawn and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line, left = time.monotonic(), display.tasks[0].time_remaining
            note(
                f"{verb} {min(done, total):,} of {total:,}"
                + (f", about {timedelta(seconds=left)} left" if left else "")
            )

    with display if is_drawn else nullcontext():
        yield show
