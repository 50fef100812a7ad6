"""Decides the number of updates and their size, from the corpus and from the user's time budget."""

import math

from phrasemill.v1.training_options_pb2 import TrainingOptions

_LEAST_BATCH_TOKENS = 128


def fit_to_corpus(options: TrainingOptions, target_tokens: int) -> None:
    """Fill in the steps, the warm-up and the evaluations, unless they are set."""
    if not options.HasField("steps"):
        tokens = options.epochs * target_tokens
        if options.min_steps:
            smaller = max(_LEAST_BATCH_TOKENS, math.floor(tokens / options.min_steps))
            options.batch_tokens = min(options.batch_tokens, smaller)
        steps = math.ceil(tokens / options.batch_tokens)
        options.steps = min(steps, options.max_steps or steps)
    if not options.HasField("warmup_steps"):
        options.warmup_steps = min(_warmup(options.steps), 4000)
    if not options.HasField("evaluate_every"):
        options.evaluate_every = min(_evaluation_interval(options.steps), 2000)


def fit_to_minutes(options: TrainingOptions, planned: TrainingOptions, steps: int, seconds: float) -> None:
    """Shorten the `planned` run to what fits in its minutes, at the speed of the `steps` so far.

    The learning rate's schedule shrinks with it, so that a short run still ends on a low rate.
    """
    affordable = math.floor(60 * planned.minutes * steps / seconds)
    options.steps = min(planned.steps, max(affordable, steps + 1))
    share = options.steps / planned.steps
    options.warmup_steps = min(planned.warmup_steps, max(_warmup(options.steps), round(share * planned.warmup_steps)))
    options.evaluate_every = planned.evaluate_every
    while options.evaluate_every >= 2 * _evaluation_interval(options.steps) and share < 1:
        options.evaluate_every //= 2  # By halves, so that it stays put while the estimate of the speed wavers.


def _warmup(steps: int) -> int:
    return math.ceil(steps / 20)


def _evaluation_interval(steps: int) -> int:
    return math.ceil(steps / 5)
