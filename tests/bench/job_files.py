"""Validating a large job file."""

from tests.sheets import bench


def measure():
    for suffix, figures in bench.measure().items():
        assert figures.jobs == bench.ROWS
        seconds, megabytes = bench.targets(suffix)
        yield f"{bench.ROWS:,} jobs as {suffix}, seconds", figures.seconds, "<", seconds
        yield f"{bench.ROWS:,} jobs as {suffix}, MB", figures.megabytes, "<", megabytes
