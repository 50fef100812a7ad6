"""The geometry of the report's charts, in percent of the plot, so that they fit any width."""

import math
from collections.abc import Mapping, Sequence
from typing import Any


def percent_of(part: float, whole: float) -> float:
    return round(100 * part / whole, 2) if whole else 0


def losses(curve: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """The training and dev losses by step, and the ticks of both axes. A loss that is not a number is left out."""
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
