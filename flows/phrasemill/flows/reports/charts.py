"""The geometry of the report's charts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _ROW = 440, 96, 434, 40, 200, 18
_MARGIN = 22  # Room for half of a value at each end of a line.


@dataclass(frozen=True)
class Chart:
    """Series of shares over one axis. The values at each place that has a label are written under it."""

    title: str
    unit: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float]]
    """By `generated`, `real` or `head`. A series may end early."""
    places: Sequence[float] = ()
    """Where on the axis each value stands. The default is evenly spaced."""
    is_bars: bool = False
    is_log: bool = False
    show: Callable[[float], str] = "{:.1%}".format


def layout(chart: Chart) -> dict[str, Any]:
    """The coordinates that `chart.svg.j2` draws."""
    places = chart.places or range(len(chart.labels))
    slot = (_RIGHT - _LEFT) / len(places)
    margin = slot / 2 if chart.is_bars else _MARGIN
    xs = [_scaled(each, places[0], places[-1], _LEFT + margin, _RIGHT - margin) for each in places]
    values = [value for series in chart.series.values() for value in series]
    levels = _powers_of_ten(min(values), max(values)) if chart.is_log else ticks(0, max(*values, 0.01), most=5)
    scale: Callable[[float], float] = math.log10 if chart.is_log else float

    def y(value: float) -> float:
        return _scaled(scale(value), scale(levels[0]), scale(levels[-1]), _BOTTOM, _TOP)

    axis, bar = _BOTTOM + _ROW, round(0.8 * slot / len(chart.series), 1) * chart.is_bars
    series = []
    for at, (name, shares) in enumerate(chart.series.items()):
        labelled = [(x, share) for x, share, label in zip(xs, shares, chart.labels, strict=False) if label]
        series.append(
            {
                "name": name,
                "row": axis + _ROW * (at + 1),
                "offset": bar * (at - len(chart.series) / 2),
                "points": list(zip(xs, map(y, shares), strict=False)),
                "marks": [(x, y(share)) for x, share in labelled],
                "shown": [(x, chart.show(share)) for x, share in labelled],
            }
        )
    return {
        "title": chart.title,
        "unit": chart.unit,
        "width": _WIDTH,
        "height": axis + _ROW * len(series) + 10,
        "left": _LEFT,
        "right": _RIGHT,
        "bottom": _BOTTOM,
        "axis": axis,
        "bar": bar,
        "levels": [(y(level), chart.show(level) if chart.is_log else f"{100 * level:g}%") for level in levels],
        "columns": [(x, label) for x, label in zip(xs, chart.labels, strict=True) if label],
        "series": series,
    }


def _scaled(value: float, low: float, high: float, start: float, end: float) -> float:
    return round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _powers_of_ten(low: float, high: float) -> list[float]:
    first = math.floor(math.log10(low))
    return [10.0**power for power in range(first, max(first + 1, math.ceil(math.log10(high))) + 1)]


def percent_of(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else 0


def losses(curve: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """The training and dev losses by step, and the ticks of both axes, in percent of the plot.

    A loss that is not a number is left out.
    """
    series = {
        "train": [(point["step"], point["train_loss"]) for point in curve],
        "dev": [(point["step"], point["dev_loss"]["per_token"]) for point in curve if "dev_loss" in point],
    }
    series = {name: [point for point in points if point[1] is not None] for name, points in series.items()}
    if not (values := [loss for points in series.values() for _, loss in points]):
        return None
    levels, last = ticks(min(values), max(values)), curve[-1]["step"]

    def height(loss: float) -> float:
        return percent_of(levels[-1] - loss, levels[-1] - levels[0])

    steps = [step for step in ticks(0, last) if step <= last and step == int(step)]
    return {
        "lines": {name: [(percent_of(x, last), height(y)) for x, y in points] for name, points in series.items()},
        "last": {name: points[-1][1] for name, points in series.items() if points},
        "levels": [(height(level), f"{level:g}") for level in levels],
        "steps": [(percent_of(step, last), f"{int(step):,}") for step in steps],
    }


def ticks(low: float, high: float, most: int = 4) -> list[float]:
    """Round, evenly spaced numbers that span `low` to `high`."""
    if high - low < 1e-3:
        low, high = low - 0.5, high + 0.5
    unit = 10 ** math.floor(math.log10((high - low) / most))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * most >= high - low)
    return [round(index * gap, 9) for index in range(math.floor(low / gap), math.ceil(high / gap) + 1)]
