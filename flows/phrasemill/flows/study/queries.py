"""A study of query models: their losses, and their queries beside real ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.training import cleaning_for
from phrasemill.core import options
from phrasemill.core.errors import InvalidInput
from phrasemill.flows import published
from phrasemill.flows.study.plan import Plan, cell, named_results, slug
from phrasemill.flows.study.work import Results, Work
from phrasemill.flows.verdict import Line, count
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessResponse, Figure
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_pb2 import QueryOptions
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.studies_pb2 import QueryModel, StudyRecipe, Variant
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_result_pb2 import TrainingResult

_SAMPLES = 8
_Z = 1.96


@dataclass(frozen=True)
class Run:
    file: str
    trained: Work
    generated: Work
    assessed: Work


class QueryPlan(Plan):
    task = folder = "queries"

    def __init__(self, recipe: StudyRecipe) -> None:
        super().__init__(recipe)
        study = self._study = recipe.queries
        self._cleaned = self.graph.add("the log", clean, list(study.input), study.cleaning)
        self._rows = {
            name: [self._add(name, model, variant, seed) for seed in recipe.seeds]
            for model in study.models
            for name, variant in variants(model)
        }

    def _add(self, name: str, model: QueryModel, variant: Variant, seed: int) -> Run:
        study, add, name = self._study, self.graph.add, self._named(name, seed)
        training = self._training(seed, study.training, model.training, variant.training)
        self.first_stages.append(training)
        sampling = options.build(QueryOptions, study.generation)
        for changes in (model.generation, variant.generation, QueryOptions(seed=seed)):
            sampling.MergeFrom(changes)
        trained = add(name, train, self._cleaned, training)
        generated = add(name, generate, trained, sampling)
        assessed = add(name, evaluate, generated, self._cleaned, list(study.words), study.assessment)
        return Run(f"{slug(name)}.txt", trained, generated, assessed)

    def figures(self, client: Client, results: Results) -> dict[str, Any]:
        runs = [run for row in self._rows.values() for run in row]
        first: AssessResponse = results[runs[0].assessed]
        return {
            "cleaning": named_results([self._cleaned], results),
            "stages": named_results((run.trained for run in runs), results),
            "real": {"count": first.held_out_count, "figures": {each.name: each.held_out for each in first.figures}},
            "rows": [self._row(client, name, row, results) for name, row in self._rows.items()],
            "published": published.beside_queries(),
        }

    def _row(self, client: Client, name: str, runs: Sequence[Run], results: Results) -> dict[str, Any]:
        trained: list[TrainingResult] = [results[run.trained] for run in runs]
        assessed: list[AssessResponse] = [results[run.assessed] for run in runs]
        by_name: dict[str, list[Figure]] = {}
        for figure in (figure for each in assessed for figure in each.figures):
            by_name.setdefault(figure.name, []).append(figure)
        samples = zip(range(_SAMPLES), client.rows(results[runs[0].generated].corpus), strict=False)
        return {
            "name": name,
            "models": [each.model.id for each in trained],
            "files": [f"{self.folder}/{run.file}" for run in runs],
            "parameters": trained[0].parameters,
            "examples_seen": trained[0].examples_seen,
            "loss": {
                "train": cell([_training_loss(each) for each in trained]),
                "dev": cell([each.dev_loss.per_character for each in trained]),
            },
            "figures": {key: _figure(each) for key, each in by_name.items()},
            "findings": list(dict.fromkeys(finding for each in assessed for finding in each.findings)),
            "samples": [text for _, (text,) in samples],
        }

    def verdict(self, figures: Mapping[str, Any]) -> list[Line]:
        rows = figures["rows"]
        best = min(rows, key=lambda row: row["loss"]["dev"]["value"])
        loss, flagged = best["loss"]["dev"]["value"], sum(each["flagged"] for each in best["figures"].values())
        checks = f"{flagged or 'None'} of {len(best['figures'])} checks"
        size = f"{count(len(rows), 'row')}, with {count(len(self.recipe.seeds), 'seed')}"
        return [
            Line(f"{best['name']} predicts held-out queries best: {loss:.2f} nats a character."),
            Line(f"{checks} found a difference between its queries and real ones.", "warn" if flagged else "good"),
            Line(f"{size}. Nobody has rated them yet."),
        ]

    def write_texts(self, client: Client, results: Results, folder: Path) -> None:
        for run in (run for row in self._rows.values() for run in row):
            client.save_corpus(results[run.generated].corpus, folder / run.file)


def variants(model: QueryModel) -> list[tuple[str, Variant]]:
    return [(model.name, Variant()), *((f"{model.name}, {each.name}", each) for each in model.variants)]


def clean(client: Client, files: list[str], rules: QueryCleaningOptions) -> CleaningResult:
    result = client.clean_queries(files, cleaning_for(PrivacyOptions(public=True), rules))
    if not (result.HasField("dev") and result.HasField("test")):
        raise InvalidInput(
            f"cleaning left {result.kept:,} distinct queries, and a study needs some of them held out; give a larger "
            "log, or raise queries.cleaning.split.dev and .test",
            "TOO_FEW_QUERIES",
        )
    return result


def train(client: Client, cleaned: CleaningResult, chosen: TrainingOptions) -> TrainingResult:
    return client.train(cleaned.corpus, chosen, dev=cleaned.dev, privacy={"public": True})


def generate(client: Client, trained: TrainingResult, chosen: QueryOptions) -> GenerationResult:
    return client.generate_corpus(trained.model, chosen)


def evaluate(
    client: Client, generated: GenerationResult, cleaned: CleaningResult, words: list[str], chosen: AssessOptions
) -> AssessResponse:
    return client.assess_corpus(generated.corpus, cleaned.test, cleaned.corpus, chosen, words=words)


def _training_loss(trained: TrainingResult) -> float:
    """In nats a character, just before the chosen weights. Tokens are taken to be as long as in the dev set."""
    point = next(point for point in trained.curve if point.step == trained.chosen_steps[-1])
    return point.train_loss * trained.dev_loss.per_character / trained.dev_loss.per_token


def _figure(seeds: Sequence[Figure]) -> dict[str, Any]:
    """A real figure outside the interval differs from this one by more than chance."""
    intervals = [
        (each.generated - _Z * each.standard_error, each.generated + _Z * each.standard_error) for each in seeds
    ]
    return {**cell([each.generated for each in seeds], intervals), "flagged": any(each.flagged for each in seeds)}
