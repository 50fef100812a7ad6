"""A study of query models: their losses, and their queries beside real ones."""

from collections.abc import Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.training import cleaning_for
from phrasemill.core.errors import InvalidInput
from phrasemill.flows.recipes.plan import invalid, named
from phrasemill.flows.recipes.stages import layered
from phrasemill.flows.recipes.study import Study, check_distinct, over_seeds, slug, with_seed
from phrasemill.flows.reports import published, study_tables, verdict
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running.graph import Graph, Results, Step
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.assessment_pb2 import AssessResponse, Figure
from phrasemill.v1.cleaning_pb2 import CleanQueriesRequest
from phrasemill.v1.corpus_evaluation_pb2 import AssessCorpusRequest
from phrasemill.v1.generation_pb2 import GenerateCorpusRequest, QueryOptions
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.studies_pb2 import QueryModel, Variant
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest
from phrasemill.v1.training_result_pb2 import TrainingResult

_SAMPLES = 8
_Z = 1.96
_PUBLIC = PrivacyOptions(public=True)


@dataclass(frozen=True)
class Trial:
    """A row's steps with one seed."""

    file: str
    trained: Step
    generated: Step
    assessed: Step


class QueryStudy(Study):
    task = folder = "queries"
    cleaning_path = "queries.cleaning"
    renamed_flags = {  # noqa: RUF012
        "input": "queries.input",
        "privacy.public": "queries.public",
        "generation.count": "queries.generation.count",
    }

    def file_lists(self) -> Iterable[MutableSequence[str]]:
        return filter(None, [self.recipe.queries.input, self.recipe.queries.words])

    def complete(self) -> None:
        super().complete()
        if not self.recipe.queries.public:
            raise invalid("a study can repeat its log's queries; add --public if that is safe, or use `run queries`")
        check_distinct("rows", (name for model in self.recipe.queries.models for name, _ in _variants(model)))

    @cached_property
    def graph(self) -> Graph:
        graph, study = Graph(), self.recipe.queries
        cleaning = CleanQueriesRequest(options=cleaning_for(_PUBLIC, study.cleaning))
        self._cleaned = graph.add("the log", cleaning, inputs=study.input)
        self._rows = {
            name: [self._add_trial(graph, name, model, variant, seed) for seed in self.recipe.seeds]
            for model in study.models
            for name, variant in _variants(model)
        }
        return graph

    def _add_trial(self, graph: Graph, name: str, model: QueryModel, variant: Variant, seed: int) -> Trial:
        study, name = self.recipe.queries, with_seed(name, seed, self.recipe)
        layers = [study.training, model.training, variant.training, self.recipe.training, TrainingOptions(seed=seed)]
        log, training = self._cleaned, TrainRequest(options=layered(*layers), privacy=_PUBLIC)
        trained = graph.add(name, training, corpus=log["corpus"], dev=log["dev"], searches=log["searches"])
        sampling = GenerateCorpusRequest()
        for changes in (study.generation, model.generation, variant.generation, QueryOptions(seed=seed)):
            sampling.options.MergeFrom(changes)
        generated = graph.add(name, sampling, model=trained["model"])
        assessment, made = AssessCorpusRequest(options=study.assessment), generated["corpus"]
        assessed = graph.add(name, assessment, generated=made, real=log["test"], train=log["corpus"], words=study.words)
        return Trial(f"{slug(name)}.txt", trained, generated, assessed)

    def _trials(self) -> list[Trial]:
        return [trial for row in self._rows.values() for trial in row]

    def _on_result(self, runner: Runner, step: Step, result: Any) -> None:
        super()._on_result(runner, step, result)
        if step is self._cleaned and not (result.HasField("dev") and result.HasField("test")):
            raise InvalidInput(
                f"cleaning left {result.kept:,} distinct queries, and a study needs some of them held out; give a "
                "larger log, or raise queries.cleaning.split.dev and .test",
                "TOO_FEW_QUERIES",
            )

    def _findings(self, runner: Runner) -> tuple[Report, list[verdict.Line]]:
        results = runner.results
        first: AssessResponse = results[self._trials()[0].assessed]
        figures: Report = {
            "cleaning": [named(self._cleaned.name, results[self._cleaned])],
            "stages": [named(step.name, results[step]) for step in self.graph if step.action == "train"],
            "real": {"count": first.held_out_count, "figures": {each.name: each.held_out for each in first.figures}},
            "rows": [self._row(runner.client, name, row, results) for name, row in self._rows.items()],
            "published": published.beside_queries(),
        }
        figures["tables"] = list(study_tables.of_queries(figures))
        return figures, verdict.of_query_study(figures["rows"], len(self.recipe.seeds))

    def _row(self, client: Client, name: str, trials: Sequence[Trial], results: Results) -> dict[str, Any]:
        trained: list[TrainingResult] = [results[trial.trained] for trial in trials]
        assessed: list[AssessResponse] = [results[trial.assessed] for trial in trials]
        by_name: dict[str, list[Figure]] = {}
        for figure in (figure for each in assessed for figure in each.figures):
            by_name.setdefault(figure.name, []).append(figure)
        samples = zip(range(_SAMPLES), client.rows(results[trials[0].generated].corpus), strict=False)
        return {
            "name": name,
            "models": [each.model.id for each in trained],
            "files": [f"{self.folder}/{trial.file}" for trial in trials],
            "parameters": trained[0].parameters,
            "examples_seen": trained[0].examples_seen,
            "loss": {
                "train": over_seeds([_training_loss(each) for each in trained]),
                "dev": over_seeds([each.dev_loss.per_character for each in trained]),
            },
            "figures": {key: _figure(each) for key, each in by_name.items()},
            "findings": list(dict.fromkeys(finding for each in assessed for finding in each.findings)),
            "samples": [text for _, (text,) in samples],
        }

    def _write_texts(self, runner: Runner, folder: Path) -> None:
        for trial in self._trials():
            runner.client.save_corpus(runner.results[trial.generated].corpus, folder / trial.file)


def _variants(model: QueryModel) -> list[tuple[str, Variant]]:
    return [(model.name, Variant()), *((f"{model.name}, {each.name}", each) for each in model.variants)]


def _training_loss(trained: TrainingResult) -> float:
    """In nats a character, just before the chosen weights. Tokens are taken to be as long as in the dev set."""
    point = next(point for point in trained.curve if point.step == trained.chosen_steps[-1])
    return point.train_loss * trained.dev_loss.per_character / trained.dev_loss.per_token


def _figure(seeds: Sequence[Figure]) -> dict[str, Any]:
    """A figure's mean and interval over seeds. A real figure outside the interval differs by more than chance."""
    intervals = [
        (each.generated - _Z * each.standard_error, each.generated + _Z * each.standard_error) for each in seeds
    ]
    return {**over_seeds([each.generated for each in seeds], intervals), "flagged": any(each.flagged for each in seeds)}
