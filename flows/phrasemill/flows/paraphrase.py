"""The paraphrase flow: clean, synthesise, train in stages, generate, evaluate, report."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phrasemill.client import Client
from phrasemill.client.artifacts import Source
from phrasemill.core import options
from phrasemill.flows import promotion, published, release, report, stages, steps, verdict
from phrasemill.flows.checks import prepared
from phrasemill.flows.steps import say, step
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.recipes_pb2 import ParaphraseRecipe, Stage
from phrasemill.v1.scoring_pb2 import Score
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_result_pb2 import TrainingResult


@dataclass(frozen=True)
class Data:
    """A stage's cleaned corpus, and what else its training needs."""

    name: str
    cleaned: CleaningResult
    dev: Artifact | None
    changes: TrainingOptions


@steps.pipeline("phrasemill-paraphrase")
def paraphrase_flow(recipe: dict[str, Any], out: str) -> dict[str, Any]:
    """Write `model/`, `paraphrases.tsv` and a report in the folder `out`. Returns the report."""
    with steps.connected() as client:
        plan = prepared(client, ParaphraseRecipe, recipe, Path(out))
        test = clean_held_out(client, plan, "the test set", plan.test)
        dev = clean_held_out(client, plan, "the dev set", plan.dev).corpus if plan.dev else None
        last = clean_last_stage(client, plan, test.corpus, dev)
        held_out = [test.corpus, *filter(None, [last.dev])]
        chain = [clean_early_stage(client, plan, stage, stage.files, held_out) for stage in plan.pretrain]
        synthesis = None
        if plan.HasField("teacher"):
            synthesis = synthesize(client, plan, (chain or [last])[0].cleaned.corpus)
            chain.append(clean_early_stage(client, plan, Stage(), [synthesis.corpus], held_out))
        chain.append(last)
        trained: list[TrainingResult] = []
        for stage in chain:
            trained.append(train(client, plan, stage, chain, trained[-1].model if trained else None))
        generated = generate(client, plan, trained[-1].model, test.corpus)
        paraphrases = generated.corpus
        scores = evaluate(client, plan, test.corpus, paraphrases)
        cleanings = [*((stage.name, stage.cleaned) for stage in chain), ("the test set", test)]
        measures = promotion.paraphrase_measures(trained[-1], scores)
        figures: dict[str, Any] = {
            "cleaning": [{"name": name, **options.to_dict(result)} for name, result in cleanings],
            "synthesis": synthesis and options.to_dict(synthesis),
            "stages": [{"name": data.name, **options.to_dict(each)} for data, each in zip(chain, trained, strict=True)],
            "generation": options.to_dict(generated),
            "test_rows": test.kept,
            "scores": {name: options.to_dict(score) for name, score in scores.items()},
            "samples": list(itertools.islice(stages.pairs(client, test.corpus, paraphrases), report.SAMPLES)),
            "promotion": release.promote(client, plan.promotion, trained[-1].model, measures),
        }
        figures["published"] = published.beside_paraphrases(figures)
        figures = report.assemble("paraphrase", options.to_settings(plan), figures, verdict.of_paraphrases(figures))
        release.stop_if_rejected(figures, Path(out))
        return publish(client, trained[-1].model, test.corpus, paraphrases, figures, Path(out))


@step
def clean_held_out(client: Client, plan: ParaphraseRecipe, name: str, files: Sequence[str]) -> CleaningResult:
    result = client.clean_pairs(files, stages.held_out_rules(plan.cleaning))
    steps.say_cleaned(name, result)
    return result


@step
def clean_last_stage(client: Client, plan: ParaphraseRecipe, test: Artifact, dev: Artifact | None) -> Data:
    rules = stages.last_stage_rules(plan.cleaning, bool(dev))
    result = client.clean_pairs(plan.train, rules, exclude_pairs=filter(None, [test, dev]))
    return _data(plan.train, result, dev, TrainingOptions())


@step
def clean_early_stage(
    client: Client, plan: ParaphraseRecipe, stage: Stage, files: Sequence[Source], held_out: list[Artifact]
) -> Data:
    rules = stages.early_stage_rules(plan.cleaning, stage.cleaning, by_teacher=not stage.files)
    return _data(stage.files, client.clean_pairs(files, rules, exclude_texts=held_out), None, stage.training)


@step
def synthesize(client: Client, plan: ParaphraseRecipe, sources: Artifact) -> SynthesisResult:
    result = client.synthesize(None if plan.teacher.write_sources else sources, plan.teacher)
    say(f"synthesised {result.kept:,} rewrites of {result.sources:,} sources")
    return result


@step
def train(
    client: Client, plan: ParaphraseRecipe, stage: Data, chain: list[Data], initial: Artifact | None
) -> TrainingResult:
    chosen = stages.layered(stages.continued(plan.training) if initial else plan.training, stage.changes)
    later = [] if initial else [each.cleaned.corpus for each in chain[1:]]
    result = client.train(stage.cleaned.corpus, chosen, dev=stage.dev, initial=initial, vocabulary=later)
    steps.say_trained(f"{result.options.model} on {stage.name}", result)
    return result


@step
def generate(client: Client, plan: ParaphraseRecipe, model: Artifact, test: Artifact) -> GenerationResult:
    result = client.paraphrase_corpus(model, test, plan.generation)
    none = "".join(f"; {count:,} got no paraphrase ({reason})" for reason, count in result.dropped.items())
    say(f"paraphrased {result.corpus.counts['rows']:,} test sentences{none}")
    return result


@step
def evaluate(client: Client, plan: ParaphraseRecipe, test: Artifact, paraphrases: Artifact) -> dict[str, Score]:
    scores = client.score_corpus(paraphrases, test, plan.scoring)
    say("scored them: " + ", ".join(f"{score.name} {score.score:.1f}" for score in scores.values()))
    return scores


@step
def publish(
    client: Client, model: Artifact, test: Artifact, paraphrases: Artifact, figures: dict[str, Any], out: Path
) -> dict[str, Any]:
    with release.publishing(figures, out) as draft:
        client.download(model, draft / "model")
        stages.write_pairs(stages.pairs(client, test, paraphrases), draft / "paraphrases.tsv")
    return figures


def _data(files: Sequence[str], cleaned: CleaningResult, dev: Artifact | None, changes: TrainingOptions) -> Data:
    name = ", ".join(Path(file).name for file in files) or "the teacher's rewrites"
    steps.say_cleaned(name, cleaned)
    return Data(name, cleaned, dev or (cleaned.dev if cleaned.HasField("dev") else None), changes)
