"""The graph that trains and scores paraphrasers: every model, chain of stages, test set and seed of a study."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from phrasemill.client import Client
from phrasemill.client.scoring import in_order
from phrasemill.core import options
from phrasemill.core.readers.formats import guarded
from phrasemill.flows.recipes import stages
from phrasemill.flows.recipes.chains import Chain, baselines, chains_of, label
from phrasemill.flows.recipes.study import slug, with_seed
from phrasemill.flows.running.graph import Graph, Input, Output, Results, Step
from phrasemill.v1.cleaning_pb2 import CleanPairsRequest
from phrasemill.v1.corpus_evaluation_pb2 import ScoreCorpusRequest
from phrasemill.v1.generation_pb2 import ParaphraseCorpusRequest
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions
from phrasemill.v1.studies_pb2 import Domain, EarlyStage, ParaphraseModel, StudyRecipe
from phrasemill.v1.synthesis_pb2 import SynthesizeRequest
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest

_SEED_STRIDE = 1_000_003


@dataclass(frozen=True)
class Stage:
    name: str
    """As a recipe's `stages` name it."""
    cleaned: Step
    dev: Output
    """The corpus for choosing weights, if there is one."""
    training: TrainingOptions


@dataclass(frozen=True)
class Trial:
    """A model's chain on one test set, with one seed."""

    file: str
    test: Step
    trained: list[Step]
    generated: Step
    scored: Step
    lower_cased: Step
    gains: dict[Chain, Step]

    def pairs(self, client: Client, results: Results) -> Iterator[list[str]]:
        """Each source, then its paraphrases, or one empty cell if it has none."""
        sources, made = (client.rows(results[step].corpus) for step in (self.test, self.generated))
        return ([row[0], *(texts or [""])] for row, texts in zip(sources, made, strict=True))


@dataclass(frozen=True)
class Test:
    name: str
    cleaned: Step
    last: Stage
    rows: dict[tuple[str, Chain], list[Trial]] = field(default_factory=dict)
    """By model and chain, with a trial for each seed."""


class ParaphraseGrid:
    def __init__(self, recipe: StudyRecipe, sources: Sequence[str] = ()) -> None:
        """The teacher's rewrites of the file in `sources`, if there is one, are the last stage."""
        self.graph, self._recipe, self._study, self._sources = Graph(), recipe, recipe.paraphrase, sources
        self.tests = [test for domain in self._study.domains for test in self._add_domain(domain)]
        self._last = list({test.last.name: test.last for test in self.tests}.values())
        self.early: list[Stage] = []
        for stage in self._study.pretrain:
            self.early.append(self._add_early_stage(stage))
        for seed, model, test in itertools.product(recipe.seeds or [None], self._study.models, self.tests):
            self._add_trials(model, test, seed)

    def check_scoring(self, client: Client) -> None:
        """Check the scoring options by scoring one word, since only the service knows its metrics and tokenizers."""
        client.score(["a"], ["a"], sources=["a"], options=self._study.scoring, confidence=False)

    def compared(self, step: Step, results: Results) -> list[dict[str, Score]]:
        """The scores of a comparison, in the recipe's order: the baseline's, and then the model's."""
        return [in_order(each.scores, self._study.scoring) for each in (results[step], results[step].rivals[0])]

    def scores(self, trial: Trial, results: Results) -> list[dict[str, Score]]:
        """The scores of copying the input, and then the model's. Both have BLEU in lower case too, as papers do."""
        lower = results[trial.lower_cased]
        return [
            scores | {"bleu_lowercase": options.build(Score, each.scores["bleu"], ["name=BLEU, lower-cased"])}
            for scores, each in zip(self.compared(trial.scored, results), (lower, lower.rivals[0]), strict=True)
        ]

    def _add_domain(self, domain: Domain) -> list[Test]:
        add, shared = self.graph.add, self._study.cleaning
        as_given = CleanPairsRequest(options=stages.held_out_rules(shared))
        tests = {each.name: add(f"{each.name}, test", as_given, inputs=each.files) for each in domain.tests}
        dev = [add(f"{domain.name}, dev", as_given, inputs=domain.dev)["corpus"]] if domain.dev else []
        held_out = [*(test["corpus"] for test in tests.values()), *dev]
        rules, name = stages.last_stage_rules(shared, bool(dev)), f"{domain.name}, training"
        if self._sources:
            written = add(domain.name, SynthesizeRequest(options=self._recipe.teacher), sources=self._sources)
            cleaning = CleanPairsRequest(options=stages.written_stage_rules(rules, bool(tests)))
            cleaned = add(name, cleaning, inputs=written["corpus"], exclude_texts=held_out)
            as_written = CleanPairsRequest(options=stages.held_out_rules(cleaning.options))
            tests = tests or {domain.name: add(f"{domain.name}, test", as_written, inputs=cleaned["test"])}
        else:
            cleaned = add(name, CleanPairsRequest(options=rules), inputs=domain.train, exclude_pairs=held_out)
        last = Stage(domain.name, cleaned, dev[0] if dev else cleaned["dev"], domain.training)
        return [Test(name, test, last) for name, test in tests.items()]

    def _add_early_stage(self, stage: EarlyStage) -> Stage:
        """Add a pre-training stage. It excludes every domain's held-out sentences, so one training serves them all."""
        number, teacher = str(len(self.early) + 1), self._recipe.teacher
        inputs: Sequence[Input] = stage.files
        if stage.rewrites:
            sources = (
                None if teacher.write_sources else [*self.early, *self._last][stage.rewrites - 1].cleaned["corpus"]
            )
            inputs = [self.graph.add(f"stage {number}", SynthesizeRequest(options=teacher), sources=sources)["corpus"]]
        rules = stages.early_stage_rules(self._study.cleaning, stage.cleaning, bool(stage.rewrites))
        devs = sorted((last.dev for last in self._last), key=lambda dev: dev.field)  # The order is part of a job's id.
        held_out = [*(test.cleaned["corpus"] for test in self.tests), *devs]
        cleaned = self.graph.add(
            f"stage {number}", CleanPairsRequest(options=rules), inputs=inputs, exclude_texts=held_out
        )
        return Stage(number, cleaned, cleaned["dev"], stage.training)

    def _add_trials(self, model: ParaphraseModel, test: Test, seed: int | None) -> None:
        chains, sources = chains_of(self._study, model), test.cleaned["corpus"]
        decoding = ParaphraseCorpusRequest(options=self._study.generation)
        decoding.options.MergeFrom(model.generation)
        scoring = options.build(ScoreOptions, self._study.scoring, ["test=bootstrap", "confidence=true"])
        lower = options.build(ScoreOptions, scoring, ["metrics=bleu", "bleu.lowercase=true", "meaning=false"])
        trained = {chain: self._add_chain(model, chain, test.last, seed) for chain in chains}
        names = {each: with_seed(f"{model.name} {label(each)} on {test.name}", seed, self._recipe) for each in chains}
        made = {
            each: self.graph.add(names[each], decoding, model=trained[each][-1]["model"], corpus=sources)
            for each in chains
        }

        def compare(chain: Chain, how: str, baseline: Step, chosen: ScoreOptions) -> Step:
            """A paired comparison. The test set itself is the baseline that copies its input."""
            request, ours = ScoreCorpusRequest(options=chosen), made[chain]["corpus"]
            return self.graph.add(names[chain] + how, request, hypotheses=baseline["corpus"], rivals=ours, test=sources)

        for chain, name in names.items():
            scored = compare(chain, "", test.cleaned, scoring)
            lower_cased = compare(chain, ", in lower case", test.cleaned, lower)
            others = baselines(chain, chains, len(self.early) + 1)
            gains = {other: compare(chain, f", against {label(other)}", made[other], scoring) for other in others}
            trial = Trial(f"{slug(name)}.tsv", test.cleaned, trained[chain], made[chain], scored, lower_cased, gains)
            test.rows.setdefault((model.name, chain), []).append(trial)

    def _add_chain(self, model: ParaphraseModel, chain: Chain, last: Stage, seed: int | None) -> list[Step]:
        # All chains of a model have one tokenizer, or they could neither share a stage nor be compared.
        used = {number for each in chains_of(self._study, model) for number in each}
        early = [stage for number, stage in enumerate(self.early, 1) if number in used]
        vocabulary = [stage.cleaned["corpus"] for stage in (*early, *self._last)] if early else []
        done: list[Step] = []
        for depth, number in enumerate(chain, 1):
            stage = [*self.early, last][number - 1]
            changes = (change.training for change in model.stages if change.stage == stage.name)
            layers = [self._study.training, stage.training, model.training, *changes, self._recipe.training]
            chosen = stages.layered(*layers, TrainingOptions(seed=seed))
            if repeats := chain[: depth - 1].count(number):  # With its first seed, it would see the same batches.
                chosen.seed += repeats * _SEED_STRIDE
            name = f"{model.name} {label(chain[:depth])}" + (f" for {last.name}" if stage is last else "")
            start = {"initial": [done[-1]["model"]]} if done else {"vocabulary": vocabulary}
            request = TrainRequest(options=stages.continued(chosen) if done else chosen)
            name = with_seed(name, seed, self._recipe)
            done.append(self.graph.add(name, request, corpus=stage.cleaned["corpus"], dev=stage.dev, **start))
        return done


def write_pairs(rows: Iterable[list[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines("\t".join(map(guarded, row)) + "\n" for row in rows)
