"""Judging a reply of 1 MB."""

from tests.judging import bench


def measure():
    for name, case in bench.CASES.items():
        yield f"Seconds to judge a reply of 1 MB: {name}", bench.measure(1_000_000, *case), "<=", 1
