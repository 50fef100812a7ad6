"""What paraphrase runs and studies have in common. They choose their stages' options alike, so they share jobs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from phrasemill.client import Client
from phrasemill.core import options
from phrasemill.core.readers.formats import guarded
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions


def held_out_rules(shared: PairCleaningOptions) -> PairCleaningOptions:
    rules = options.build(PairCleaningOptions, shared, ["test_set=true"])
    rules.ClearField("split")
    return rules


def last_stage_rules(shared: PairCleaningOptions, has_dev: bool) -> PairCleaningOptions:
    return options.build(PairCleaningOptions, shared, ["split.dev=0"] if has_dev else [])


def early_stage_rules(shared: PairCleaningOptions, own: PairCleaningOptions, by_teacher: bool) -> PairCleaningOptions:
    rules = options.build(PairCleaningOptions, shared)
    if by_teacher:  # Its corpus is not one of the user's files, and has no scores.
        for name in ("read", "min_score", "max_score"):
            rules.ClearField(name)
    options.update(rules, options.to_settings(own))
    return rules


def layered(*layers: TrainingOptions) -> TrainingOptions:
    """Each layer over those before it. Its `epochs` replace their `steps`, which would otherwise win."""
    chosen = TrainingOptions()
    for layer in layers:
        if layer.HasField("epochs"):
            chosen.ClearField("steps")
        options.update(chosen, options.to_settings(layer))
    return chosen


def continued(first: TrainingOptions) -> TrainingOptions:
    """The options of a first stage, for one that starts from weights, whose shape is fixed but for its dropout."""
    chosen = options.build(TrainingOptions, first)
    chosen.ClearField("shape")
    if first.shape.HasField("dropout"):
        chosen.shape.dropout = first.shape.dropout
    return chosen


def pairs(client: Client, test: Artifact, paraphrases: Artifact) -> Iterator[list[str]]:
    """Each source, then its paraphrases, or one empty cell if it has none."""
    for row, texts in zip(client.rows(test), client.rows(paraphrases), strict=True):
        yield [row[0], *(texts or [""])]


def write_pairs(rows: Iterable[list[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines("\t".join(map(guarded, row)) + "\n" for row in rows)
