"""How a flow ends: its model is promoted, and its output is published or its report set aside."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from phrasemill.client import Client, model_folders, own_files
from phrasemill.core import outputs
from phrasemill.core.errors import CannotProceed
from phrasemill.flows import promotion, report, steps
from phrasemill.flows.checks import REJECTED, check_replaceable
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.recipes_pb2 import Promotion

_promote = steps.step(promotion.promote)


def promote(client: Client, plan: Promotion, model: Artifact, measures: Mapping[str, float]) -> dict[str, Any] | None:
    """The report's `promotion`, or None if the recipe asks for none."""
    return _promote(client, plan, model, measures) if plan.ListFields() else None


def stop_if_rejected(figures: dict[str, Any], out: Path) -> None:
    """A model that missed a threshold leaves only its report, apart from the last good run's files."""
    if (outcome := figures.get("promotion")) and not outcome["passed"]:
        with steps.connected() as client, outputs.atomic_folder(folder := out / REJECTED) as draft:
            check_replaceable(client, folder, report.FILES)
            report.write(figures, draft)
        steps.summarise(figures)
        missed = "; ".join(promotion.describe(check) for check in outcome["checks"] if not check["met"])
        raise CannotProceed(f"the model was rejected: {missed}; see {folder / 'report.html'}", "REJECTED")


@contextmanager
def publishing(figures: dict[str, Any], out: Path) -> Iterator[Path]:
    """Yield a folder whose files go into `out` with the report, if the block succeeds.

    The last run's files go, since they may have been made under weaker privacy.
    """
    outputs.recover(out)
    stale = report.files_beside(out, like=figures)
    if report.files_of_last_run(out / REJECTED):
        stale += [out / REJECTED / name for name in report.FILES]
    with steps.connected() as client, outputs.atomic_folder(out, stale) as draft:
        yield draft
        figures["files"] = sorted(str(file.relative_to(draft)) for file in draft.rglob("*") if file.is_file())
        texts = [name for name in figures["files"] if Path(name).parts[0] != "model"]
        if len(texts) < len(figures["files"]):
            model_folders.check_model_destination(out / "model", figures["flow"])
        check_replaceable(client, out, [*texts, *report.FILES])  # One may have appeared during the run.
        own_files.record(draft / name for name in texts)  # A run of another flow may take the report's place.
        report.write(figures, draft)
    with suppress(OSError):
        (out / REJECTED).rmdir()
