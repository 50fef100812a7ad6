"""A recurring run: its stored recipe, the inputs that its patterns match, and its dated folder."""

import filecmp
import glob
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from phrasemill.core import options
from phrasemill.core.errors import NotFound, check_version
from phrasemill.flows.recipe import FLOWS, R, Recipe, complete, file_lists

FORMAT_VERSION = 1
"""Of a schedule's parameters in Prefect."""
LATEST = "latest"
_OURS = re.compile(rf"{LATEST}|\d{{4}}-\d\d-\d\dT\d{{6}}[+-]\d{{4}}")


def stored_recipe(recipe: dict[str, Any], format_version: int) -> Recipe:
    check_version("the schedule", format_version, FORMAT_VERSION)
    return complete(FLOWS[recipe["flow"]], recipe)


def folder_for(out: Path, due: datetime, timezone: str) -> Path:
    """The offset keeps apart the two hours that share a name when the clocks go back."""
    return out / f"{due.astimezone(ZoneInfo(timezone)):%Y-%m-%dT%H%M%S%z}"


def expanded(recipe: R, out: Path) -> R:
    """A copy in which each pattern is replaced by the files that it matches now."""
    recipe = options.build(type(recipe), recipe)
    for files in file_lists(recipe):
        files[:] = list(dict.fromkeys(match for pattern in files for match in _matches(pattern, out)))
    return recipe


def _matches(pattern: str, out: Path) -> list[str]:
    """Not empty files, which log rotation leaves, and not the outputs of earlier runs."""
    if glob.escape(pattern) == pattern or Path(pattern).exists():
        return [pattern]
    paths = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207  Path.glob takes no absolute pattern.
    found = [str(path) for path in paths if path.is_file() and path.stat().st_size and not _is_output(path, out)]
    if not found:
        raise NotFound(f"no file with rows matches {pattern}; check the pattern", "NO_INPUT")
    return found


def _is_output(path: Path, out: Path) -> bool:
    path, out = path.resolve(), out.resolve()
    return out in path.parents and _OURS.fullmatch(path.relative_to(out).parts[0]) is not None


def mark_latest(folder: Path) -> None:
    """Point `latest` at a finished run. A model that has not changed shares its files with the run before."""
    latest, draft = folder.with_name(LATEST), folder.with_name(f".{LATEST}")
    for file in folder.glob("model/*"):
        with suppress(OSError):  # There is no earlier one, or the disk has no hard links.
            if not file.samefile(earlier := latest / "model" / file.name) and filecmp.cmp(earlier, file, shallow=False):
                draft.unlink(missing_ok=True)
                draft.hardlink_to(earlier)
                draft.replace(file)
    draft.unlink(missing_ok=True)
    draft.symlink_to(folder.name)
    draft.replace(latest)
