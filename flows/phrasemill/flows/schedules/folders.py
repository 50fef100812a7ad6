"""The dated folders of a schedule's runs, the link to the latest one, and the removal of old ones."""

import filecmp
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from phrasemill.flows.reports import report
from phrasemill.flows.running.release import REJECTED

LATEST = "latest"
_NAME = "%Y-%m-%dT%H%M%S%z"
_OURS = re.compile(rf"{LATEST}|\d{{4}}-\d\d-\d\dT\d{{6}}[+-]\d{{4}}")


def folder_for(out: Path, due: datetime, timezone: str) -> Path:
    """A run's folder, named for its due time. The UTC offset tells apart an hour that clocks repeat in autumn."""
    return out / due.astimezone(ZoneInfo(timezone)).strftime(_NAME)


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


def remove_old(latest: Path, keep: int) -> list[Path]:
    """Remove the runs beside `latest` that are older than the last `keep` good ones, and return their folders.

    Only the files that a run's report lists go, so a folder in which the user has put something stays, with that.
    """
    folders = [each for each in latest.parent.iterdir() if _OURS.fullmatch(each.name) and each.name != LATEST]
    folders = sorted((each for each in folders if not each.is_symlink()), key=_due_time)
    kept = [each for each in folders if report.files_of_last_run(each)][-keep:]
    removed = []
    for folder in folders[: folders.index(kept[0])] if kept else []:
        files = {*report.files_of_last_run(folder), *report.files_of_last_run(folder / REJECTED)}
        if files and folder != latest:
            _remove_files(folder, files)
            removed.append(folder)
    return removed


def _due_time(folder: Path) -> datetime:
    return datetime.strptime(folder.name, _NAME)


def _remove_files(folder: Path, files: set[Path]) -> None:
    """The report goes last, so that the next run finishes a removal that was stopped. No link is followed."""
    inside = [file for file in files if file.parent.resolve().is_relative_to(folder.resolve()) and not file.is_dir()]
    for file in sorted(inside, key=lambda file: file.name == "report.json"):
        file.unlink(missing_ok=True)
    for each in [*sorted(folder.rglob("*"), reverse=True), folder]:
        with suppress(OSError):  # It is a file, or holds one, of the user's.
            each.rmdir()
