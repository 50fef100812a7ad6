"""How a flow ends: its model is promoted, and its output is published or its report set aside."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import outputs
from phrasemill.core.errors import CannotProceed
from phrasemill.flows import promotion, report, steps
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.recipes_pb2 import Promotion

_REJECTED = "rejected"
_promote = steps.step(promotion.promote)


def promote(client: Client, plan: Promotion, model: Artifact, measures: Mapping[str, float]) -> dict[str, Any] | None:
    """The report's `promotion`, or None if the recipe asks for none."""
    return _promote(client, plan, model, measures) if plan.ListFields() else None


def stop_if_rejected(figures: dict[str, Any], out: Path) -> None:
    """A model that missed a threshold leaves only its report, apart from the last good run's files."""
    if (outcome := figures.get("promotion")) and not outcome["passed"]:
        with outputs.atomic_folder(folder := out / _REJECTED) as draft:
            report.write(figures, draft)
        steps.summarise(figures)
        missed = "; ".join(promotion.describe(check) for check in outcome["checks"] if not check["met"])
        raise CannotProceed(f"the model was rejected: {missed}; see {folder / 'report.html'}", "REJECTED")


@contextmanager
def publishing(figures: dict[str, Any], out: Path) -> Iterator[Path]:
    """Yield a folder whose files go into `out` with the report, if the block succeeds.

    The last run's files go, since they may have been made under weaker privacy.
    """
    stale = {*report.files_beside(out, like=figures), out / _REJECTED / "report.html", out / _REJECTED / "report.json"}
    with outputs.atomic_folder(out) as draft:
        yield draft
        figures["files"] = sorted(str(file.relative_to(draft)) for file in draft.rglob("*") if file.is_file())
        report.write(figures, draft)
        for file in stale.difference(out / name for name in figures["files"]):
            file.unlink(missing_ok=True)
    with suppress(OSError):
        (out / _REJECTED).rmdir()
