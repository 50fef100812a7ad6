"""A run's report: the figures as JSON, and the same as one self-contained page."""

import json
import platform
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import yaml

from phrasemill.core.figures import show
from phrasemill.flows import charts, ledger
from phrasemill.flows.verdict import Line, count

FORMAT_VERSION = 1
FILES = ("report.html", "report.json")
SAMPLES = 20
_LIBRARIES = ("torch", "transformers", "sacrebleu", "gensim")


def assemble(flow: str, recipe: dict[str, Any], figures: Mapping[str, Any], verdict: Sequence[Line]) -> dict[str, Any]:
    """The report of the run that is under way. Its page needs neither `seconds` nor `timings`."""
    run = ledger.current.get()
    return {
        "format_version": FORMAT_VERSION,
        "phrasemill": metadata.version("phrasemill"),
        "flow": flow,
        "verdict": [line._asdict() for line in verdict],
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - run.began, 1),
        **figures,
        "timings": list(run.timings),
        "versions": _versions(),
        "recipe": {"flow": flow, **recipe},
    }


def write(report: Mapping[str, Any], folder: Path) -> None:
    (folder / "report.json").write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    (folder / "report.html").write_text(render(report), encoding="utf-8")


def files_beside(folder: Path, like: Mapping[str, Any] | None = None) -> list[Path]:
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


def render(report: Mapping[str, Any]) -> str:
    """The page, from `templates/FLOW.html.j2`."""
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
        "yaml": lambda value: yaml.safe_dump(value, sort_keys=False, allow_unicode=True),
    }
    return environment.get_template(f"{report['flow']}.html.j2").render(report)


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
