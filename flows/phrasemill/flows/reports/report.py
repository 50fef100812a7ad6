"""A run's report: the figures as JSON, and the same as one self-contained page."""

import functools
import json
import platform
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, TypedDict

import jinja2
import yaml
from google.protobuf.message import Message

from phrasemill.core import options
from phrasemill.core.figures import show
from phrasemill.flows.reports import charts, flow_tables, query_charts
from phrasemill.flows.reports.sharing import Sharing
from phrasemill.flows.reports.tables import Table
from phrasemill.flows.reports.verdict import Line, count

FORMAT_VERSION = 1
FILES = ("report.html", "report.json")
SAMPLES = 20
_LIBRARIES = ("torch", "transformers", "sacrebleu", "gensim")


Json = dict[str, Any]
"""One of the contract's messages, or a part of a study's tables, as plain data."""


class Timing(TypedDict):
    step: str
    seconds: float
    reused: bool
    first_seconds: float
    """How long the job ran when it was first done, without its wait in the queue."""
    jobs: list[str]


class Report(TypedDict, total=False):
    """What `report.json` holds. Within a format version, keys are only added."""

    # Of every run. One with `epsilon` shares no times, since they depend on the log.
    format_version: int
    phrasemill: str
    flow: str
    verdict: list[Json]
    finished: str
    seconds: float
    timings: list[Timing]
    versions: dict[str, str]
    recipe: Json
    files: list[str]
    hashes: dict[str, str]
    """The SHA-256 of each of `files` that is outside `model/`."""
    # The steps' results.
    cleaning: list[Json]
    synthesis: Json | None
    stages: list[Json]
    generation: Json
    promotion: Json | None
    published: Json
    samples: list[Any]
    # Of the query flow.
    sharing: Sharing
    model: str
    privacy: Json
    audit: Json
    assessment: Json
    traffic: Json
    traffic_assessment: Json
    # Of the paraphrase flow.
    test_rows: int
    scores: dict[str, Json]
    # Of a study: `real` and `rows` for queries, and `tests` for paraphrases.
    task: str
    real: Json
    rows: list[Json]
    tests: list[Json]
    tables: list[Table]


def assemble(flow: str, recipe: Message, figures: Report, verdict: Sequence[Line]) -> Report:
    first: Report = {"sharing": figures["sharing"]} if "sharing" in figures else {}
    return {
        "format_version": FORMAT_VERSION,
        "phrasemill": metadata.version("phrasemill"),
        "flow": flow,
        **first,
        "verdict": [line._asdict() for line in verdict],
        **figures,
        "versions": _versions(),
        "recipe": {"flow": flow, **options.to_settings(recipe)},
    }


def times(began: float, timings: Sequence[Timing]) -> Report:
    """The times of a run that ends now, and that began at this reading of the monotonic clock."""
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    return {"finished": finished, "seconds": round(time.monotonic() - began, 1), "timings": list(timings)}


def write(report: Report, folder: Path) -> None:
    (folder / "report.json").write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    (folder / "report.html").write_text(render(report), encoding="utf-8")


def files_beside(folder: Path, like: Report | None = None) -> list[Path]:
    """The other files of the run that left its report in `folder`, unless it was of another kind than `like`."""
    last = _report_in(folder)
    if like and any(last.get(key) != like.get(key) for key in ("flow", "task")):
        return []
    files = [folder / name for name in last.get("files", []) if ".." not in Path(name).parts]
    inside = [file for file in files if file.is_relative_to(folder) and file.is_file()]
    return [file for file in inside if file.resolve().is_relative_to(folder.resolve())]


def files_of_last_run(folder: Path) -> set[Path]:
    """The report in `folder`, if it is Phrasemill's, and every path that it lists."""
    last = _report_in(folder)
    return {folder / name for name in [*FILES, *last.get("files", [])]} if last else set()


def _report_in(folder: Path) -> dict[str, Any]:
    """Empty unless the folder has a report.json that Phrasemill wrote."""
    if (file := folder / "report.json").is_file():
        with suppress(OSError, ValueError):
            match json.loads(file.read_bytes()):
                case {"flow": str(), "files": list(names)} as found if all(isinstance(n, str) for n in names):
                    return dict(found)
                case {"flow": str(), "phrasemill": str()}:  # Of a rejected model.
                    return {"files": []}
    return {}


def render(report: Report) -> str:
    """The page, from `templates/FLOW.html.j2`."""
    return _templates().get_template(f"{report['flow']}.html.j2").render(report, table_of=flow_tables.by_name(report))


def svg(chart: charts.Chart) -> str:
    """A chart as an SVG document, which a page can also hold as it is."""
    return _templates().get_template("chart.svg.j2").render(charts.layout(chart))


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "show": show,
        "commas": "{:,}".format,
        "count_of": count,
        "anchor": lambda name: re.sub(r"\W+", "-", name.lower()),
        "headings": lambda body: re.findall(r'<h2 id="([^"]*)">([^<]*)</h2>', body),
        "duration": _duration,
        "percent_of": charts.percent_of,
        "loss_chart": charts.losses,
        "length_chart": query_charts.of_lengths,
        "traffic_charts": query_charts.of_traffic,
        "svg": svg,
        "yaml": lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True),
    }
    return environment


def _duration(seconds: float) -> str:
    if seconds < 99.5:
        return f"{seconds:.{int(seconds < 9.95)}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
