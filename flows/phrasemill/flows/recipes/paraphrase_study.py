"""A study of paraphrasers: what its recipe must hold, and the figures of its rows."""

import itertools
from collections.abc import Iterable, MutableSequence, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.flows.recipes.chains import Chain, chains_of, is_control, label
from phrasemill.flows.recipes.paraphrase_grid import ParaphraseGrid, Test, Trial, write_pairs
from phrasemill.flows.recipes.plan import invalid, named
from phrasemill.flows.recipes.study import Study, check_distinct, over_seeds
from phrasemill.flows.reports import published, study_tables, verdict
from phrasemill.flows.reports.report import Report
from phrasemill.flows.running.graph import Graph, Results, Step
from phrasemill.flows.running.runner import Runner
from phrasemill.v1.scoring_pb2 import Score

_SAMPLES = 3


class ParaphraseStudy(Study):
    task, folder = "paraphrase", "paraphrases"
    cleaning_path = "paraphrase.cleaning"
    renamed_flags = {"generation.count": "paraphrase.generation.count"}  # noqa: RUF012

    def file_lists(self) -> Iterable[MutableSequence[str]]:
        for stage in self.recipe.paraphrase.pretrain:
            yield stage.files
        for domain in self.recipe.paraphrase.domains:
            yield from (domain.train, domain.dev, *(test.files for test in domain.tests))

    def complete(self) -> None:
        study, teacher = self.recipe.paraphrase, self.recipe.teacher
        for number, stage in enumerate(study.pretrain, 1):
            if bool(stage.files) == bool(stage.rewrites) or stage.rewrites >= number:
                raise invalid(f"stage {number} needs either `files`, or `rewrites` with the number of an earlier stage")
            if stage.rewrites and not (teacher.model or teacher.base_url):
                raise invalid(f"an LLM writes stage {number}; name it with --teacher NAME or --base-url URL")
        super().complete()
        check_distinct("models", (model.name for model in study.models))
        check_distinct("test sets", (test.name for domain in study.domains for test in domain.tests))
        names = [*map(str, range(1, len(study.pretrain) + 1)), *(domain.name for domain in study.domains)]
        check_distinct("stages", names)
        for model in study.models:
            chains_of(study, model)
            if unknown := [change.stage for change in model.stages if change.stage not in names]:
                raise invalid(f"{model.name} changes the stage {unknown[0]!r}, but the stages are {', '.join(names)}")

    def check(self, client: Client, out: Path) -> None:
        super().check(client, out)
        self._grid.check_scoring(client)

    @property
    def graph(self) -> Graph:
        return self._grid.graph

    @cached_property
    def _grid(self) -> ParaphraseGrid:
        return ParaphraseGrid(self.recipe)

    def _findings(self, runner: Runner) -> tuple[Report, list[verdict.Line]]:
        def done(action: str) -> list[dict[str, Any]]:
            return [named(step.name, runner.results[step]) for step in self.graph if step.action == action]

        tests = [self._test(runner.client, test, runner.results) for test in self._grid.tests]
        figures: Report = {
            "cleaning": done("clean"),
            "synthesis": next(iter(done("synthesize")), None),
            "stages": done("train"),
            "tests": tests,
            "tables": [table for test in tests for table in study_tables.of_test(test)],
        }
        return figures, verdict.of_paraphrase_study(tests, str(len(self._grid.early) + 1), len(self.recipe.seeds))

    def _test(self, client: Client, test: Test, results: Results) -> dict[str, Any]:
        cleaned, first = results[test.cleaned], next(iter(test.rows.values()))[0]
        scores, copy = self._grid.compared(first.scored, results)[0], _mean([self._grid.scores(first, results)[0]])
        known = published.recognise(cleaned.kept, copy["bleu"]["value"]) if "bleu" in copy else None
        sizes = [results[stage.cleaned].kept for stage in (*self._grid.early, test.last)]
        return {
            "name": test.name,
            "test_rows": cleaned.kept,
            "metrics": {name: score.name for name, score in scores.items()},
            "better": {name: score.better for name, score in scores.items() if score.better},
            "copy": copy,
            "sources": [row[0] for row in itertools.islice(client.rows(cleaned.corpus), _SAMPLES)],
            "rows": [self._row(client, *key, trials, results, known) for key, trials in test.rows.items()],
            "published": known and published.beside_study(known, sizes),
        }

    def _row(
        self, client: Client, model: str, chain: Chain, trials: Sequence[Trial], results: Results, known: str | None
    ) -> dict[str, Any]:
        trained = [results[step] for step in trials[0].trained]
        samples = itertools.islice(client.rows(results[trials[0].generated].corpus), _SAMPLES)
        figures = published.PARAPHRASE.get((model, label(chain)), {}).get(known or "")
        return {
            "model": model,
            "chain": label(chain),
            "models": [results[trial.trained[-1]].model.id for trial in trials],
            "files": [f"{self.folder}/{trial.file}" for trial in trials],
            "parameters": trained[-1].parameters,
            "updates": sum(each.steps for each in trained),
            "empty": sum(sum(results[trial.generated].dropped.values()) for trial in trials),
            "scores": _mean([self._grid.scores(trial, results)[1] for trial in trials]),
            "against_copying": self._differences([trial.scored for trial in trials], results),
            "gains": {
                label(other): self._differences([trial.gains[other] for trial in trials], results)
                for other in trials[0].gains
            },
            "controls": [label(other) for other in trials[0].gains if is_control(other, chain)],
            "samples": [texts[0] if texts else "" for texts in samples],
            "published": figures and figures._asdict(),
        }

    def _differences(self, comparisons: Sequence[Step], results: Results) -> dict[str, Any]:
        seeds = [self._grid.compared(step, results) for step in comparisons]
        return {
            name: over_seeds(
                [ours[name].score - baseline[name].score for baseline, ours in seeds],
                [_ends(ours[name].difference) for _, ours in seeds],
            )
            for name in seeds[0][0]
        }

    def _write_texts(self, runner: Runner, folder: Path) -> None:
        for trial in (trial for test in self._grid.tests for row in test.rows.values() for trial in row):
            write_pairs(trial.pairs(runner.client, runner.results), folder / trial.file)


def _mean(seeds: Sequence[dict[str, Score]]) -> dict[str, Any]:
    return {
        name: over_seeds([each[name].score for each in seeds], [_ends(each[name].interval) for each in seeds])
        for name in seeds[0]
    }


def _ends(interval: Score.Interval) -> tuple[float, float]:
    return interval.low, interval.high
