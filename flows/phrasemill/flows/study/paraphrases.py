"""A study of paraphrasers: every model, chain of stages, test set and seed."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.flows import published, stages
from phrasemill.flows.study import paraphrase_steps as steps
from phrasemill.flows.study import paraphrase_verdict
from phrasemill.flows.study.chains import Chain, baselines, chains_of, label
from phrasemill.flows.study.plan import Plan, cell, named_results, slug
from phrasemill.flows.study.work import Results, Work
from phrasemill.flows.verdict import Line
from phrasemill.v1.generation_pb2 import ParaphraseOptions
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions
from phrasemill.v1.studies_pb2 import Domain, EarlyStage, ParaphraseModel, StudyRecipe
from phrasemill.v1.training_options_pb2 import TrainingOptions

_SAMPLES = 3


@dataclass(frozen=True)
class Stage:
    name: str
    """As a recipe's `stages` name it."""
    cleaned: Work
    dev: Work | None
    training: TrainingOptions


@dataclass(frozen=True)
class Test:
    name: str
    cleaned: Work
    last: Stage


@dataclass(frozen=True)
class Run:
    """A model's chain on one test set, with one seed."""

    file: str
    trained: list[Work]
    generated: Work
    scored: Work
    lower_cased: Work
    gains: dict[Chain, Work]


class ParaphrasePlan(Plan):
    task, folder = "paraphrase", "paraphrases"

    def __init__(self, recipe: StudyRecipe) -> None:
        super().__init__(recipe)
        study = self._study = recipe.paraphrase
        self._tests = [test for domain in study.domains for test in self._add_domain(domain)]
        self._last = list({test.last.name: test.last for test in self._tests}.values())
        self._early: list[Stage] = []
        for stage in study.pretrain:
            self._early.append(self._add_early_stage(stage))
        self._rows: dict[str, dict[tuple[str, Chain], list[Run]]] = {test.name: {} for test in self._tests}
        for seed, model, test in itertools.product(recipe.seeds, study.models, self._tests):
            for chain, run in self._add_runs(model, test, seed):
                self._rows[test.name].setdefault((model.name, chain), []).append(run)

    def _add_domain(self, domain: Domain) -> list[Test]:
        add, shared = self.graph.add, self._study.cleaning
        as_given = stages.held_out_rules(shared)
        tests = {each.name: add(f"{each.name}, test", steps.clean, list(each.files), as_given) for each in domain.tests}
        dev = add(f"{domain.name}, dev", steps.clean, list(domain.dev), as_given) if domain.dev else None
        rules, held_out = stages.last_stage_rules(shared, bool(dev)), [*tests.values(), *filter(None, [dev])]
        cleaned = add(f"{domain.name}, training", steps.clean, list(domain.train), rules, held_out)
        return [Test(name, test, Stage(domain.name, cleaned, dev, domain.training)) for name, test in tests.items()]

    def _add_early_stage(self, stage: EarlyStage) -> Stage:
        """It leaves out the sentences that any domain holds out, so that one run of it serves them all."""
        number = str(len(self._early) + 1)
        files: list[Any] = list(stage.files)
        if stage.rewrites:
            sources = self._early[stage.rewrites - 1].cleaned
            files = [self.graph.add(f"stage {number}", steps.synthesize, sources, self.recipe.teacher)]
        rules = stages.early_stage_rules(self._study.cleaning, stage.cleaning, bool(stage.rewrites))
        whole = [*(test.cleaned for test in self._tests), *(last.dev for last in self._last if last.dev)]
        split = [last.cleaned for last in self._last if not last.dev]
        cleaned = self.graph.add(f"stage {number}", steps.clean, files, rules, [], whole, split)
        return Stage(number, cleaned, None, stage.training)

    def _add_runs(self, model: ParaphraseModel, test: Test, seed: int) -> Iterator[tuple[Chain, Run]]:
        add, chains = self.graph.add, chains_of(self._study, model)
        decoding = options.build(ParaphraseOptions, self._study.generation)
        decoding.MergeFrom(model.generation)
        scoring = options.build(ScoreOptions, self._study.scoring, ["test=bootstrap", "segments=false"])
        lower = options.build(ScoreOptions, scoring, ["metrics=bleu", "bleu.lowercase=true", "meaning=false"])
        trained = {chain: self._add_chain(model, chain, test.last, seed) for chain in chains}
        names = {chain: self._named(f"{model.name} {label(chain)} on {test.name}", seed) for chain in chains}
        made = {
            chain: add(names[chain], steps.generate, trained[chain][-1], test.cleaned, decoding) for chain in chains
        }
        for chain, name in names.items():
            scored = add(name, steps.evaluate, test.cleaned, None, made[chain], scoring)
            lower_cased = add(f"{name}, in lower case", steps.evaluate, test.cleaned, None, made[chain], lower)
            gains = {
                other: add(
                    f"{name}, against {label(other)}", steps.evaluate, test.cleaned, made[other], made[chain], scoring
                )
                for other in baselines(chain, chains, len(self._early) + 1)
            }
            yield chain, Run(f"{slug(name)}.tsv", trained[chain], made[chain], scored, lower_cased, gains)

    def _add_chain(self, model: ParaphraseModel, chain: Chain, last: Stage, seed: int) -> list[Work]:
        # All chains of a model have one tokenizer, or they could neither share a stage nor be compared.
        used = {number for each in chains_of(self._study, model) for number in each}
        early = [stage for number, stage in enumerate(self._early, 1) if number in used]
        vocabulary = [stage.cleaned for stage in (*early, *self._last)] if early else []
        works: list[Work] = []
        for depth, number in enumerate(chain, 1):
            stage = [*self._early, last][number - 1]
            changes = (change.training for change in model.stages if change.stage == stage.name)
            chosen = self._training(seed, self._study.training, stage.training, model.training, *changes)
            if not works:
                self.first_stages.append(chosen)
            name = f"{model.name} {label(chain[:depth])}" + (f" for {last.name}" if stage is last else "")
            start = (stages.continued(chosen), works[-1], []) if works else (chosen, None, vocabulary)
            works.append(self.graph.add(self._named(name, seed), steps.train, stage.cleaned, stage.dev, *start))
        return works

    def figures(self, client: Client, results: Results) -> dict[str, Any]:
        def done(function: object) -> list[dict[str, Any]]:
            return named_results((work for work in self.graph if work.function is function), results)

        return {
            "cleaning": done(steps.clean),
            "synthesis": next(iter(done(steps.synthesize)), None),
            "stages": done(steps.train),
            "tests": [self._table(client, test, results) for test in self._tests],
        }

    def _table(self, client: Client, test: Test, results: Results) -> dict[str, Any]:
        rows, cleaned = self._rows[test.name], results[test.cleaned]
        first = next(iter(rows.values()))[:1]
        copy = self._scores(first, results, 0)
        scores = {name: results[first[0].scored].scores[name] for name in copy if name != "bleu_lowercase"}
        known = published.recognise(cleaned.kept, copy["bleu"]["value"]) if "bleu" in copy else None
        sizes = [results[stage.cleaned].kept for stage in (*self._early, test.last)]
        return {
            "name": test.name,
            "test_rows": cleaned.kept,
            "metrics": {name: score.name for name, score in scores.items()},
            "better": {name: score.better for name, score in scores.items() if score.better},
            "copy": copy,
            "sources": [row[0] for row in itertools.islice(client.rows(cleaned.corpus), _SAMPLES)],
            "rows": [self._row(client, *key, runs, results, known) for key, runs in rows.items()],
            "published": known and published.beside_study(known, sizes),
        }

    def _row(
        self, client: Client, model: str, chain: Chain, runs: Sequence[Run], results: Results, known: str | None
    ) -> dict[str, Any]:
        trained = [results[work] for work in runs[0].trained]
        samples = itertools.islice(client.rows(results[runs[0].generated].corpus), _SAMPLES)
        figures = published.PARAPHRASE.get((model, label(chain)), {}).get(known or "")
        return {
            "model": model,
            "chain": label(chain),
            "models": [results[run.trained[-1]].model.id for run in runs],
            "files": [f"{self.folder}/{run.file}" for run in runs],
            "parameters": trained[-1].parameters,
            "updates": sum(each.steps for each in trained),
            "empty": sum(sum(results[run.generated].dropped.values()) for run in runs),
            "scores": self._scores(runs, results, 1),
            "against_copying": self._differences([run.scored for run in runs], results),
            "gains": {
                label(other): self._differences([run.gains[other] for run in runs], results) for other in runs[0].gains
            },
            "samples": [texts[0] if texts else "" for texts in samples],
            "published": figures and figures._asdict(),
        }

    def _scores(self, runs: Sequence[Run], results: Results, system: int) -> dict[str, Any]:
        seeds = [
            steps.systems(results[run.scored], self._study.scoring)[system]
            | {"bleu_lowercase": steps.systems(results[run.lower_cased], ScoreOptions())[system]["bleu"]}
            for run in runs
        ]
        return {
            name: cell([each[name].score for each in seeds], [_ends(each[name].interval) for each in seeds])
            for name in seeds[0]
        }

    def _differences(self, works: Sequence[Work], results: Results) -> dict[str, Any]:
        seeds = [steps.systems(results[work], self._study.scoring) for work in works]
        return {
            name: cell(
                [ours[name].score - first[name].score for first, ours in seeds],
                [_ends(ours[name].difference) for _, ours in seeds],
            )
            for name in seeds[0][0]
        }

    def verdict(self, figures: Mapping[str, Any]) -> list[Line]:
        return paraphrase_verdict.lines(figures["tests"], str(len(self._early) + 1), len(self.recipe.seeds))

    def write_texts(self, client: Client, results: Results, folder: Path) -> None:
        for test in self._tests:
            for run in (run for runs in self._rows[test.name].values() for run in runs):
                pairs = stages.pairs(client, results[test.cleaned].corpus, results[run.generated].corpus)
                stages.write_pairs(pairs, folder / run.file)


def _ends(interval: Score.Interval) -> tuple[float, float]:
    return interval.low, interval.high
