"""The query flow: clean, train, generate, audit, evaluate, report. Its output holds only what may be shared."""

import itertools
import logging
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.training import cleaning_for
from phrasemill.core import options, scratch
from phrasemill.core.errors import CannotProceed, InvalidInput, PhrasemillError
from phrasemill.core.store import is_artifact_id
from phrasemill.flows import promotion, protection, published, release, report, steps, traffic, verdict
from phrasemill.flows.checks import prepared
from phrasemill.flows.steps import say, step
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.assessment_pb2 import AssessResponse
from phrasemill.v1.audit_pb2 import AuditResponse
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.training_result_pb2 import TrainingResult

MIN_QUERIES = 200
_terminal = logging.getLogger("phrasemill.flows")


@steps.pipeline("phrasemill-queries")
def query_flow(recipe: dict[str, Any], out: str) -> dict[str, Any]:
    """Turn query logs into `queries.txt` and a report in the folder `out`. Returns the report."""
    with steps.connected() as client:
        plan = prepared(client, QueryRecipe, recipe, Path(out))
        cleaned = clean(client, plan)
        trained = train(client, plan, cleaned)
        generated = generate(client, plan, trained)
        if plan.privacy.HasField("epsilon"):
            figures = publish(client, plan, generated, _guaranteed_report(client, plan, trained, generated), Path(out))
            keep_private_report(client, plan, cleaned, trained, generated)
            return figures
        audited = audit(client, plan, cleaned, trained, generated)
        assessed = evaluate(client, plan, cleaned, generated)
        figures = _figures(client, cleaned, trained, generated, audited, assessed)
        if not (audited.passed or trained.privacy.mode == "public"):
            where = _keep(client, _report(plan, figures, trained, audited))
            message = f"the privacy audit failed, so nothing was released. {' '.join(audited.findings)} {where}"
            raise CannotProceed(message, "AUDIT_FAILED")
        measures = promotion.query_measures(trained, assessed)
        figures["promotion"] = release.promote(client, plan.promotion, trained.model, measures)
        figures = _report(plan, figures, trained, audited)
        release.stop_if_rejected(figures, Path(out))
        return publish(client, plan, generated, figures, Path(out))


@step
def clean(client: Client, plan: QueryRecipe) -> CleaningResult:
    result = client.clean_queries(plan.input, cleaning_for(plan.privacy, plan.cleaning))
    for each in result.readings:
        if not (each.user or plan.cleaning.read.user_column == "none"):
            _terminal.info(f"{each.file}: no column was taken for the user; read.user_column names one")
    if plan.privacy.HasField("epsilon"):  # Its counts are outside the guarantee, so they decide nothing.
        steps.say_read(result)
        say("cleaned the log")
        return result
    steps.say_cleaned("the log", result)
    if result.kept < MIN_QUERIES or not result.HasField("test"):
        raise InvalidInput(
            f"cleaning left {result.kept:,} distinct queries; the flow needs at least {MIN_QUERIES}, and some held "
            "out by cleaning.split.test",
            "TOO_FEW_QUERIES",
        )
    return result


@step
def train(client: Client, plan: QueryRecipe, cleaned: CleaningResult) -> TrainingResult:
    dev = cleaned.dev if cleaned.HasField("dev") else None
    result = client.train(cleaned.corpus, plan.training, dev=dev, privacy=plan.privacy)
    if not plan.privacy.HasField("epsilon"):
        steps.say_trained(result.options.model, result)
    for line in protection.describe(result.privacy):
        say(line)
    return result


@step
def generate(client: Client, plan: QueryRecipe, trained: TrainingResult) -> GenerationResult:
    result = client.generate_corpus(trained.model, plan.generation)
    say(f"generated {result.corpus.counts['rows']:,} queries, and dropped {sum(result.dropped.values()):,} samples")
    return result


@step
def audit(
    client: Client, plan: QueryRecipe, cleaned: CleaningResult, trained: TrainingResult, generated: GenerationResult
) -> AuditResponse:
    result = client.audit_corpus(generated.corpus, cleaned.corpus, cleaned.test, trained, plan.privacy, plan.audit)
    say(f"audited them: {'passed' if result.passed else 'failed'}")
    return result


@step
def evaluate(client: Client, plan: QueryRecipe, cleaned: CleaningResult, generated: GenerationResult) -> AssessResponse:
    result = client.assess_corpus(generated.corpus, cleaned.test, cleaned.corpus, plan.assessment)
    say(f"assessed them: {sum(figure.flagged for figure in result.figures)} of {len(result.figures)} figures flagged")
    return result


@step
def publish(
    client: Client, plan: QueryRecipe, generated: GenerationResult, figures: dict[str, Any], out: Path
) -> dict[str, Any]:
    with release.publishing(figures, out) as draft:
        client.save_corpus(generated.corpus, draft / "queries.txt")
        if plan.HasField("traffic"):
            queries = [text for (text,) in client.rows(generated.corpus)]
            with (draft / traffic.FILE).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{query}\n" for query in traffic.draw(queries, plan.traffic, plan.generation.seed))
    return figures


@step
def keep_private_report(
    client: Client, plan: QueryRecipe, cleaned: CleaningResult, trained: TrainingResult, generated: GenerationResult
) -> None:
    """With `epsilon`, the audit and the scores are for the owner alone. Prefect is not even told if they fail."""
    try:
        if not cleaned.HasField("test"):
            raise InvalidInput("no user was held out; raise cleaning.split.test")
        audited = client.audit_corpus(generated.corpus, cleaned.corpus, cleaned.test, trained, plan.privacy, plan.audit)
        assessed = client.assess_corpus(generated.corpus, cleaned.test, cleaned.corpus, plan.assessment)
        figures = _figures(client, cleaned, trained, generated, audited, assessed)
        _terminal.info(_keep(client, _report(plan, figures, trained, audited)))
    except PhrasemillError as error:
        _terminal.warning(f"The queries are released, but could not be audited and scored: {error}")


def _figures(
    client: Client,
    cleaned: CleaningResult,
    trained: TrainingResult,
    generated: GenerationResult,
    audited: AuditResponse,
    assessed: AssessResponse,
) -> dict[str, Any]:
    stage = options.to_dict(trained)
    privacy = stage.pop("privacy")
    del privacy["canaries"]
    cleaning = options.to_dict(cleaned)
    del cleaning["readings"]  # What passes for a column's name may be a cell.
    return {
        "cleaning": [{"name": "the log", **cleaning}],
        "stages": [{"name": trained.options.model, **stage}],
        "generation": options.to_dict(generated),
        "privacy": privacy,
        "audit": options.to_dict(audited),
        "assessment": options.to_dict(assessed),
        "published": published.beside_queries(),
        "samples": _samples(client, generated.corpus),
    }


def _report(
    plan: QueryRecipe, figures: dict[str, Any], trained: TrainingResult, audited: AuditResponse
) -> dict[str, Any]:
    lines = protection.with_audit(verdict.of_queries(figures), trained.privacy, audited)
    return report.assemble("queries", _shareable(plan), figures, lines)


def _shareable(plan: QueryRecipe) -> dict[str, Any]:
    """The recipe, with files' names in place of their paths. An input's id is a hash of its rows, which ε hides."""
    shared = options.shareable(plan)
    is_hidden = plan.privacy.HasField("epsilon")
    shared.input[:] = [
        options.WITHHELD if is_hidden and is_artifact_id(each) else Path(each).name for each in plan.input
    ]
    if (model := Path(plan.training.model)).is_absolute():
        shared.training.model = f"./{model.name}"
    return options.to_settings(shared)


def _guaranteed_report(
    client: Client, plan: QueryRecipe, trained: TrainingResult, generated: GenerationResult
) -> dict[str, Any]:
    """Only what follows from the noisy model and the recipe. Even the run's times depend on the log."""
    figures = {
        "model": trained.model.id,
        "generation": {"dropped": dict(generated.dropped)},
        "privacy": {"mode": trained.privacy.mode, "guarantee": options.to_dict(trained.privacy.guarantee)},
        "samples": _samples(client, generated.corpus),
        "promotion": release.promote(client, plan.promotion, trained.model, {}),
    }
    made = verdict.count(generated.corpus.counts["rows"], "query", "queries")
    lines = [verdict.Line(f"{made}, with a privacy guarantee.", "good")]
    lines = protection.with_audit(verdict.with_promotion(lines, figures), trained.privacy, None)
    whole = report.assemble("queries", _shareable(plan), figures, lines)
    return {key: value for key, value in whole.items() if key not in ("finished", "seconds", "timings")}


def _keep(client: Client, figures: dict[str, Any]) -> str:
    """Put a report that may not be shared in the store, and say how to read it."""
    with scratch.download() as folder:
        report.write(figures, folder)
        kept = client.upload("generation", "report", sorted(folder.iterdir()))
    return f"The full report is private; read it with `phrasemill data save {kept.id} --out DIR`."


def _samples(client: Client, corpus: Artifact) -> list[str]:
    return [text for (text,) in itertools.islice(client.rows(corpus), report.SAMPLES)]
