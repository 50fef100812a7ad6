"""The dated folders of a schedule's runs, and the link to the latest one."""

import filecmp
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

LATEST = "latest"
_OURS = re.compile(rf"{LATEST}|\d{{4}}-\d\d-\d\dT\d{{6}}[+-]\d{{4}}")


def folder_for(out: Path, due: datetime, timezone: str) -> Path:
    """A run's folder, named for its due time. The UTC offset tells apart an hour that clocks repeat in autumn."""
    return out / f"{due.astimezone(ZoneInfo(timezone)):%Y-%m-%dT%H%M%S%z}"


def is_output(path: Path, out: Path) -> bool:
    """Whether a file is in the folder of one of the runs that a schedule made in `out`."""
    path, out = path.resolve(), out.resolve()
    return out in path.parents and _OURS.fullmatch(path.relative_to(out).parts[0]) is not None


def mark_latest(folder: Path) -> None:
    """Point `latest` at a finished run. An unchanged model's files are hard links to the last run's."""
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
