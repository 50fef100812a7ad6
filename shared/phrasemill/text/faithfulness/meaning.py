"""The models' part of the check: the cosine of sentence embeddings, and entailment, for texts of any length."""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import NDArray

from phrasemill.text import embeddings, entailment, int8_encoder
from phrasemill.text.faithfulness.passages import passages

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Pair = tuple[str, str]
Scores = NDArray[np.float32]


def similarity(pairs: Sequence[Pair], model: str = embeddings.MODEL) -> Scores:
    """The cosine of each pair's embeddings, which are the means of their tokens' states."""
    encoder, rows = int8_encoder.load(model), dict[str, int]()
    order = [rows.setdefault(text, len(rows)) for pair in pairs for text in pair]
    tokens = [encoding.ids for encoding in encoder.tokenizer.encode_batch_fast(list(rows))]
    means = np.stack([states.mean(0) for states in encoder.states(tokens)])
    vectors = (means / np.linalg.norm(means, axis=1, keepdims=True))[order]
    cosines: Scores = np.einsum("ij,ij->i", vectors[::2], vectors[1::2])
    return cosines


def foreign_similarity(pairs: Sequence[Pair]) -> Scores:
    """The cosine under a multilingual model. Of long texts, it is the least of any sentence and its counterpart."""
    found = [passages(first, second) + passages(second, first) for first, second in pairs]
    cosines = similarity([(each.claim, each.counterpart) for part in found for each in part], MULTILINGUAL_MODEL)
    return np.minimum.reduceat(cosines, _starts(found))


def support(pairs: Sequence[Pair]) -> Scores:
    """How likely each pair's second text follows from its first. Of a long text, it is the least of any sentence."""
    found = [passages(second, first) for first, second in pairs]
    tries = [[(context, each.claim) for context in each.contexts] for part in found for each in part]
    chances = entailment.entailment([pair for each in tries for pair in each])
    return np.minimum.reduceat(np.maximum.reduceat(chances, _starts(tries)), _starts(found))


def needed_support(cosine: float, min_similarity: float) -> float:
    """The least entailment for a pair: 0.8 at the lowest cosine that is allowed, falling to 0.5 at a cosine of 1.

    Each model is often wrong, but seldom about the same pair. The line was set on STS-B and PAWS, and on
    model-labelled translations from WMT and rewrites of CLINC150's validation set.
    """
    closeness = (cosine - min_similarity) / max(1 - min_similarity, 1e-9)
    return 0.8 - 0.3 * closeness


def least_foreign_similarity(min_similarity: float) -> float:
    """Other languages have no entailment model, so their cosine must be closer to 1: 0.85 in place of 0.6."""
    return 1 - 0.375 * (1 - min_similarity)


def _starts(parts: Sequence[Sized]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, parts[:-1])])
