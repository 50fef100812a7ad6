"""The options for cleaning and training each stage of a paraphraser."""

from phrasemill.core import options
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions


def held_out_rules(shared: PairCleaningOptions) -> PairCleaningOptions:
    rules = options.build(PairCleaningOptions, shared, ["test_set=true"])
    rules.ClearField("split")
    return rules


def last_stage_rules(shared: PairCleaningOptions, has_dev: bool) -> PairCleaningOptions:
    return options.build(PairCleaningOptions, shared, ["split.dev=0"] if has_dev else [])


def written_stage_rules(shared: PairCleaningOptions, has_test: bool) -> PairCleaningOptions:
    """For a last stage that a teacher wrote. Its splits share no sentence, though two sources may share a rewrite."""
    rules = early_stage_rules(shared, PairCleaningOptions(split_by_component=True), by_teacher=True)
    if not (has_test or rules.split.test):
        options.update(rules, {"split.test": 0.1, "split.max_test": rules.split.max_test or 2000})
    return rules


def early_stage_rules(shared: PairCleaningOptions, own: PairCleaningOptions, by_teacher: bool) -> PairCleaningOptions:
    rules = options.build(PairCleaningOptions, shared)
    if by_teacher:  # Its corpus is not one of the user's files, and has no scores.
        for name in ("read", "min_score", "max_score"):
            rules.ClearField(name)
    options.update(rules, options.to_settings(own))
    return rules


def layered(*layers: TrainingOptions) -> TrainingOptions:
    """Merge options, later over earlier. A layer's `epochs` clears earlier `steps`, which would otherwise win."""
    chosen = TrainingOptions()
    for layer in layers:
        if layer.HasField("epochs"):
            chosen.ClearField("steps")
        options.update(chosen, options.to_settings(layer))
    return chosen


def continued(first: TrainingOptions) -> TrainingOptions:
    """A first stage's options, for a stage that starts from weights: of the shape, only the dropout is kept."""
    chosen = options.build(TrainingOptions, first)
    chosen.ClearField("shape")
    if first.shape.HasField("dropout"):
        chosen.shape.dropout = first.shape.dropout
    return chosen
