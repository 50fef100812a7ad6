"""A run's report: the figures as JSON, and the same as one self-contained page."""

import json
import time
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import yaml

from phrasemill.core.figures import show

FORMAT_VERSION = 1
SAMPLES = 20
_PLOT = (320, 120)


def assemble(flow: str, recipe: dict[str, Any], began: float, figures: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "phrasemill": metadata.version("phrasemill"),
        "flow": flow,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - began, 1),
        **figures,
        "recipe": {"flow": flow, **recipe},
    }


def write(report: dict[str, Any], folder: Path) -> None:
    (folder / "report.json").write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"show": show, "plot": _plot, "commas": "{:,}".format}
    page = environment.get_template("report.html.j2").render(
        report, yaml=yaml.safe_dump(report["recipe"], sort_keys=False)
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _plot(curve: list[dict[str, Any]]) -> dict[str, Any]:
    """The points of the training and dev losses, scaled to the picture."""
    lines = {
        "train": [(point["step"], point["train_loss"]) for point in curve],
        "dev": [(point["step"], point["dev_loss"]["per_token"]) for point in curve if "dev_loss" in point],
    }
    losses = [loss for line in lines.values() for _, loss in line]
    low, high, last = min(losses), max(losses), curve[-1]["step"]
    width, height = _PLOT
    scaled = {
        name: [
            (round(width * step / last, 1), round(height * (high - loss) / (high - low or 1), 1)) for step, loss in line
        ]
        for name, line in lines.items()
    }
    return {"lines": scaled, "low": low, "high": high, "last": last, "width": width, "height": height}
