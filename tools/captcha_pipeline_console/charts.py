"""Where a chart's bars and lines go, in percent of its box. The templates draw them as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

_TIME_LABELS = 4


@dataclass(frozen=True)
class Block:
    series: str
    top: float
    height: float


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    label: str
    values: Mapping[str, int]
    blocks: list[Block]


@dataclass(frozen=True)
class BarChart:
    highest: int
    times: list[str]
    bars: list[Bar]
    totals: dict[str, int]


@dataclass(frozen=True)
class LineChart:
    highest: float
    times: list[str]
    paths: dict[str, str]  # a series without values has none


def stacked_bars(starts: Sequence[datetime], counts: Sequence[Mapping[str, int]]) -> BarChart:
    highest = int(_round_up(max(2, *(sum(values.values()) for values in counts))))
    slot = 100 / len(counts)
    bars = []
    for index, (label, values) in enumerate(zip(time_labels(starts), counts, strict=True)):
        blocks, top = [], 100.0
        for series, count in values.items():
            if count:
                height = max(count / highest * 100, 1.5)  # or one failure among thousands would not show
                top -= height
                blocks.append(Block(series, round(top, 2), round(height, 2)))
        bars.append(Bar(round((index + 0.12) * slot, 2), round(0.76 * slot, 2), label, values, blocks))
    totals = {series: sum(values[series] for values in counts) for series in counts[0]}
    return BarChart(highest, _a_few(time_labels(starts)), bars, totals)


def lines(starts: Sequence[datetime], series: Mapping[str, Sequence[float | None]]) -> LineChart:
    highest = _round_up(max([0.01, *(value or 0 for values in series.values() for value in values)]))
    paths = {name: _path(values, highest) for name, values in series.items()}
    return LineChart(highest, _a_few(time_labels(starts)), {name: path for name, path in paths.items() if path})


def time_labels(starts: Sequence[datetime]) -> list[str]:
    local = [start.astimezone() for start in starts]
    if len(local) > 1 and local[1] - local[0] >= timedelta(hours=23):
        return [f"{at.day} {at:%b}" for at in local]
    if local and local[-1] - local[0] > timedelta(days=1):
        return [f"{at.day} {at:%b %H:%M}" for at in local]
    return [f"{at:%H:%M}" for at in local]


def _path(values: Sequence[float | None], highest: float) -> str:
    """A gap in the values is a gap in the line. A value between two gaps is a dot."""
    steps, is_drawing = [], False
    for index, value in enumerate(values):
        if value is not None:
            point = f"{(index + 0.5) * 100 / len(values):.2f} {100 - value / highest * 100:.2f}"
            steps.append(f"L{point}" if is_drawing else f"M{point}h0")
        is_drawing = value is not None
    return "".join(steps)


def _round_up(value: float) -> float:
    """To a number whose half is round too, since the axis shows both."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= value)


def _a_few(labels: list[str]) -> list[str]:
    if len(labels) <= _TIME_LABELS:
        return labels
    return [labels[round(index * (len(labels) - 1) / (_TIME_LABELS - 1))] for index in range(_TIME_LABELS)]
