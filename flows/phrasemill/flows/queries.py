"""The query flow: clean, train, generate, evaluate, report. Its output holds no query of the log."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options, outputs
from phrasemill.core.errors import InvalidInput
from phrasemill.flows import promotion, published, report, steps, verdict
from phrasemill.flows.recipe import complete
from phrasemill.flows.steps import say, step
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.assessment_pb2 import AssessResponse
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.recipes_pb2 import QueryRecipe
from phrasemill.v1.training_result_pb2 import TrainingResult

MIN_QUERIES = 200


@steps.pipeline("phrasemill-queries")
def query_flow(recipe: dict[str, Any], out: str) -> dict[str, Any]:
    """Turn query logs into `queries.txt` and a report in the folder `out`. Returns the report."""
    plan = complete(QueryRecipe, recipe)
    with steps.connected() as client:
        cleaned = clean(client, plan)
        trained = train(client, plan, cleaned)
        generated = generate(client, plan, trained)
        assessed = evaluate(client, plan, cleaned, generated)
        measures = promotion.query_measures(trained, assessed)
        figures = {
            "cleaning": [{"name": "the log", **options.to_dict(cleaned)}],
            "stages": [{"name": trained.options.model, **options.to_dict(trained)}],
            "generation": options.to_dict(generated),
            "assessment": options.to_dict(assessed),
            "published": published.beside_queries(),
            "samples": list(itertools.islice(_texts(client, generated.corpus), report.SAMPLES)),
            "promotion": steps.promote(client, plan.promotion, trained.model, measures),
        }
        figures = report.assemble("queries", options.to_settings(plan), figures, verdict.of_queries(figures))
        steps.stop_if_rejected(figures, Path(out))
        return publish(client, generated, figures, Path(out))


@step
def clean(client: Client, plan: QueryRecipe) -> CleaningResult:
    result = client.clean_queries(plan.input, plan.cleaning)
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
    result = client.train(cleaned.corpus, plan.training, dev=cleaned.dev if cleaned.HasField("dev") else None)
    steps.say_trained(result.options.model, result)
    return result


@step
def generate(client: Client, plan: QueryRecipe, trained: TrainingResult) -> GenerationResult:
    result = client.generate_corpus(trained.model, plan.generation)
    say(f"generated {result.corpus.counts['rows']:,} queries, and dropped {sum(result.dropped.values()):,} samples")
    return result


@step
def evaluate(client: Client, plan: QueryRecipe, cleaned: CleaningResult, generated: GenerationResult) -> AssessResponse:
    result = client.assess_corpus(generated.corpus, cleaned.test, cleaned.corpus, plan.assessment)
    say(f"assessed them: {sum(figure.flagged for figure in result.figures)} of {len(result.figures)} figures flagged")
    return result


@step
def publish(client: Client, generated: GenerationResult, figures: dict[str, Any], out: Path) -> dict[str, Any]:
    with outputs.atomic_folder(out) as draft:
        client.save_corpus(generated.corpus, draft / "queries.txt")
        report.write(figures, draft)
    return figures


def _texts(client: Client, corpus: Artifact) -> Iterator[str]:
    return (text for (text,) in client.rows(corpus))
