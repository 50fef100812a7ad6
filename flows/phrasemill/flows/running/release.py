"""How a run ends: its output is published, or the report of a rejected model is set aside."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from phrasemill.client import Client, model_folders, own_files
from phrasemill.core import integrity, outputs
from phrasemill.core.errors import CannotProceed
from phrasemill.flows.reports import report as reports
from phrasemill.flows.reports import verdict
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running.runner import Runner

REJECTED = "rejected"
"""The folder in `out` for the report of a model that missed a threshold."""


def release(runner: Runner, report: Report, out: Path, write: Callable[[Path], None]) -> Report:
    """Publish the report and the files that `write` puts in a folder.

    A model that missed a threshold fails the run instead. It leaves only its report, apart from the last good run's.
    """
    if (outcome := report.get("promotion")) and not outcome["passed"]:
        with outputs.atomic_folder(folder := out / REJECTED) as draft:
            check_replaceable(runner.client, folder, reports.FILES)
            reports.write(report, draft)
        runner.summarise(report)
        missed = "; ".join(verdict.of_threshold(check) for check in outcome["checks"] if not check["met"])
        raise CannotProceed(f"the model was rejected: {missed}; see {folder / 'report.html'}", "REJECTED")
    runner.task("publish", "the output", lambda: _publish(runner.client, report, out, write))
    runner.summarise(report)
    return report


def check_replaceable(client: Client, out: Path, names: Iterable[str]) -> None:
    """Refuse to write files of these names over any in `out` that no earlier run wrote."""
    own_files.check_replaceable(client, sorted({out / name for name in names} - reports.files_of_last_run(out)))


def _publish(client: Client, report: Report, out: Path, write: Callable[[Path], None]) -> None:
    """All files appear at once. The last run's are removed, since they may have been made under weaker privacy."""
    outputs.recover(out)
    stale = reports.files_beside(out, like=report)
    if reports.files_of_last_run(out / REJECTED):
        stale += [out / REJECTED / name for name in reports.FILES]
    with outputs.atomic_folder(out, stale) as draft:
        write(draft)
        report["files"] = sorted(str(file.relative_to(draft)) for file in draft.rglob("*") if file.is_file())
        texts = [name for name in report["files"] if Path(name).parts[0] != "model"]
        if len(texts) < len(report["files"]):
            model_folders.check_model_destination(out / "model", report["flow"])
        check_replaceable(client, out, [*texts, *reports.FILES])  # One may have appeared during the run.
        own_files.record(draft / name for name in texts)  # A run of another flow may take the report's place.
        report["hashes"] = {name: integrity.hashed(draft / name).sha256 for name in texts}
        reports.write(report, draft)
    with suppress(OSError):
        (out / REJECTED).rmdir()
