"""Builds the query flow's report from its steps' results, and decides which of their figures it may hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phrasemill.client import Client
from phrasemill.core import options, scratch
from phrasemill.core.store import is_artifact_id
from phrasemill.flows.reports import protection, published, report, sharing, verdict
from phrasemill.flows.reports.report import Json, Report
from phrasemill.v1.assessment_pb2 import AssessResponse
from phrasemill.v1.audit_pb2 import AuditResponse
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment
from phrasemill.v1.traffic_pb2 import TrafficSummary
from phrasemill.v1.training_result_pb2 import TrainingResult

_FLOW = "queries"


@dataclass(frozen=True)
class Release:
    """What a run made. `samples` are the first of its queries, and `files` are the names of those that it writes."""

    recipe: QueryRecipe
    cleaned: CleaningResult
    trained: TrainingResult
    generated: GenerationResult
    samples: Sequence[str]
    traffic: TrafficSummary | None
    files: Sequence[str]


@dataclass(frozen=True)
class Checks:
    """How a release compares with the real log. With epsilon, these figures are outside the guarantee."""

    audited: AuditResponse
    assessed: AssessResponse
    traffic: TrafficAssessment | None = None


def full(made: Release, checks: Checks, times: Report, promotion: Json | None = None) -> Report:
    """The report with every figure. It is private if the run has epsilon, or if it failed its audit."""
    cleaning = {"name": "the log", **options.to_dict(made.cleaned)}
    stage = {"name": made.trained.options.model, **options.to_dict(made.trained)}
    privacy = stage.pop("privacy")
    del privacy["canaries"]
    del cleaning["readings"]  # What passes for a column's name may be a cell.
    figures: Report = {
        "sharing": _sharing(made, checks.audited, promotion),
        "cleaning": [cleaning],
        "stages": [stage],
        "generation": options.to_dict(made.generated),
        "privacy": privacy,
        "audit": options.to_dict(checks.audited),
        "assessment": options.to_dict(checks.assessed),
        "published": published.beside_queries(),
        "samples": list(made.samples),
        "promotion": promotion,
    }
    if made.traffic:
        figures["traffic"] = options.to_dict(made.traffic)
    if checks.traffic:
        figures["traffic_assessment"] = options.to_dict(checks.traffic)
    lines = protection.with_audit(verdict.of_queries(figures), made.trained.privacy, checks.audited)
    return report.assemble(_FLOW, _shareable(made.recipe), figures | times, lines)


def guaranteed(made: Release, promotion: Json | None) -> Report:
    """The report of a run with epsilon: only what follows from the noisy model and the recipe, and so no times."""
    privacy = made.trained.privacy
    generated = options.to_dict(made.generated)
    del generated["corpus"]
    figures: Report = {
        "sharing": _sharing(made, None, promotion),
        "model": made.trained.model.id,
        "generation": generated,
        "privacy": {"mode": privacy.mode, "guarantee": options.to_dict(privacy.guarantee)},
        "samples": list(made.samples),
        "promotion": promotion,
    }
    if made.traffic:
        figures["traffic"] = options.to_dict(made.traffic)
    queries = verdict.count(made.generated.corpus.counts["rows"], "query", "queries")
    headline = verdict.Line(f"{queries}, with a privacy guarantee.", "good")
    lines = verdict.with_promotion([headline, *verdict.of_catalog(generated)], figures)
    return report.assemble(_FLOW, _shareable(made.recipe), figures, protection.with_audit(lines, privacy, None))


def keep_private(client: Client, private: Report) -> str:
    """Put a report that may not be shared in the store, and say how to read it."""
    with scratch.download() as folder:
        report.write(private, folder)
        kept = client.upload("generation", "report", sorted(folder.iterdir()))
    return f"The full report is private; read it with `phrasemill data save {kept.id} --out DIR`."


def _sharing(made: Release, audit: AuditResponse | None, promotion: Json | None) -> sharing.Sharing:
    return sharing.statement(
        made.recipe,
        made.trained.privacy,
        made.cleaned.readings,
        made.traffic or made.trained.traffic,
        files=made.files,
        audit=audit,
        is_rejected=bool(promotion and not promotion["passed"]),
    )


def _shareable(recipe: QueryRecipe) -> QueryRecipe:
    """The recipe, with files' names in place of their paths. An input's id is a hash of its rows, which ε hides."""
    shared, has_epsilon = options.shareable(recipe), recipe.privacy.HasField("epsilon")
    shared.input[:] = [
        options.WITHHELD if has_epsilon and is_artifact_id(each) else Path(each).name for each in shared.input
    ]
    if shared.HasField("catalog"):
        shared.catalog.files[:] = [Path(each).name for each in shared.catalog.files]
    if (model := Path(shared.training.model)).is_absolute():
        shared.training.model = f"./{model.name}"
    return shared
