"""Natural language inference: how likely it is that one English text follows from another."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phrasemill.text import int8_encoder

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_ENTAILMENT = 1  # Of the model's labels; the others are contradiction and neutral.


def entailment(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
    """For each premise and hypothesis, the probability that the first entails the second."""
    encoder = int8_encoder.load(MODEL)
    tokens = [encoding.ids for encoding in encoder.tokenizer.encode_batch_fast(list(pairs))]
    dense, dense_bias, output, output_bias = _classifier()
    first_states = np.stack([states[0] for states in encoder.states(tokens)])
    odds = np.exp(np.tanh(first_states @ dense.T + dense_bias) @ output.T + output_bias)
    chances: NDArray[np.float32] = odds[:, _ENTAILMENT] / odds.sum(1)
    return chances


@functools.cache
def _classifier() -> list[NDArray[np.float32]]:
    """The two layers on top of the encoder, which CTranslate2 does not convert."""
    from safetensors import safe_open

    with safe_open(int8_encoder.load(MODEL).folder / "model.safetensors", "numpy") as file:
        names = ("dense.weight", "dense.bias", "out_proj.weight", "out_proj.bias")
        return [file.get_tensor(f"classifier.{name}") for name in names]
