"""Judging a reply of 1 MB."""

from tests.judging import bench


def measure():
    for name, case in bench.CASES.items():
        _, ratio = bench.measure(bench.SIZES[0], *case)
        yield f"Judging against reading the page: {name}", ratio, "<=", bench.LIMIT
