"""Checks that a model gives the scores that `transformers` gives, so that a faulty import or export is caught."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.model import Model

_TOKENS = 8
_STEPS = 3
_TOLERANCE = 0.01  # In nats. Rounding in float32 stays far below it.


@torch.no_grad()
def difference(model: Model, original: Any) -> str | None:
    """How the model's log-probabilities differ from those of a model of `transformers`, or None if they agree."""
    try:
        for use, ours, theirs in _scores(model, original):
            ours, theirs = ours.log_softmax(-1), theirs.log_softmax(-1)
            if not torch.allclose(ours, theirs, atol=_TOLERANCE, rtol=0):
                return f"in {use}, its log-probabilities differ by up to {(ours - theirs).abs().max():.2g}"
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, NotImplementedError) as error:
        return f"{type(error).__name__}: {str(error)[:120]}"  # As from a model that keeps its state in its own way.
    return None


def _scores(model: Model, original: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Both models' scores for two texts of unequal length: in one batch, as in training, and then step by step."""
    tokens = torch.randint(model.shape.vocabulary, (2, _TOKENS), generator=torch.Generator().manual_seed(0))
    source, target = tokens[:, : model.shape.max_tokens].tolist()
    sources, targets = [source, target[:2]], [target, source[:3]]
    expected = [_original_scores(original, *pair) for pair in zip(sources, targets, strict=True)]
    inputs = Sequences.of(targets)
    batch = Batch(Sequences.of(sources) if model.reads_source else None, inputs, labels=inputs.tokens)
    yield "training", model(batch), torch.cat(expected)
    _, state = model.start(Sequences.of([source]) if model.reads_source else None, target[: _STEPS - 1], 1, 1)
    yield "generation", model.step(state, torch.tensor([target[_STEPS - 1]]))[0], expected[0][_STEPS - 1]


def _original_scores(original: Any, source: list[int], target: list[int]) -> Tensor:
    inputs = {"input_ids": torch.tensor([target])}
    if original.config.is_encoder_decoder:
        inputs = {"input_ids": torch.tensor([source]), "decoder_input_ids": torch.tensor([target])}
    scores: Tensor = original(**inputs, use_cache=False).logits[0]
    return scores
