"""Paraphrases texts: beam search for candidates, drop copies and degenerate ones, and rerank the rest."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence

from phrasemill.generation import batcher
from phrasemill.generation.filters import flaw
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.text.overlap import skeleton
from phrasemill.text.words import words
from phrasemill.v1.generation_pb2 import ParaphraseOptions

Grams = Counter[tuple[str, ...]]
_PHRASES = (2, 3, 4)
_WIDER = 4
"""How much the beam widens for a text whose first search gave too little."""


def paraphrase(
    model: LoadedModel, texts: Sequence[str], options: ParaphraseOptions, first_line: int, check: Callable[[], None]
) -> list[list[str]]:
    """Up to `options.count` paraphrases of each text, best first."""
    texts = [" ".join(text.split()) for text in texts]
    lines = [f"line {number}" for number in range(first_line, first_line + len(texts))]
    sources = model.tokenizer.encode_lines(texts, model.card.shape.max_tokens, lines)
    results: list[list[str]] = [[] for _ in texts]
    pending = sorted((index for index, text in enumerate(texts) if text), key=lambda index: len(sources[index]))
    beams = max(options.beams, 2 * options.count if options.count > 1 else 1)
    for width in (beams, min(beams * _WIDER, 64)):
        for first in range(0, len(pending), batcher.MAX_ITEMS):
            part = pending[first : first + batcher.MAX_ITEMS]
            for index, found in zip(
                part, _search(model, [sources[index] for index in part], width, check), strict=True
            ):
                candidates = model.tokenizer.decode([hypothesis.tokens for hypothesis in found])
                best = rank(texts[index], candidates, [hypothesis.score for hypothesis in found], options)
                results[index] = max(results[index], best, key=len)
        pending = [index for index in pending if len(results[index]) < options.count]
    return results


def rank(source: str, candidates: Sequence[str], scores: Sequence[float], options: ParaphraseOptions) -> list[str]:
    merits = _rerank_scores(source, candidates, scores, options)
    taken = set() if options.allow_copy else {skeleton(source)}
    best = []
    for _, text in sorted(zip(merits, candidates, strict=True), reverse=True):
        if (key := skeleton(text)) not in taken and flaw(text) in (None, flaw(source)):
            taken.add(key)
            best.append(text)
    return best[: options.count]


def _rerank_scores(
    source: str, candidates: Sequence[str], scores: Sequence[float], options: ParaphraseOptions
) -> list[float]:
    theirs, grams = _grams(source), [_grams(text) for text in candidates]
    merits = [score - options.novelty * _overlap(theirs, ours) for ours, score in zip(grams, scores, strict=True)]
    for at, text in enumerate(candidates):
        if options.reordering:
            merits[at] -= options.reordering * _recall(_grams(text, _PHRASES), _grams(source, _PHRASES))
        if options.consensus:  # Minimum Bayes risk, with recall as the gain and the beam as the sample.
            merits[at] += options.consensus * statistics.fmean(_recall(other, grams[at]) for other in grams)
    return merits


def _search(
    model: LoadedModel, sources: list[list[int]], beams: int, check: Callable[[], None]
) -> list[list[Hypothesis]]:
    prefix = model.tokenizer.prefix()
    most = model.card.shape.max_tokens + 1 - len(prefix)

    def run(batch: list[list[int]], check_all: Callable[[], None]) -> list[list[Hypothesis]]:
        return model.backend.search(batch, prefix, beams, [min(2 * len(each) + 24, most) for each in batch], check_all)

    return model.batcher(beams, sources, run, check)


def _grams(text: str, sizes: Sequence[int] = (1, 2)) -> Grams:
    found = words(text)
    return Counter(tuple(found[start : start + size]) for size in sizes for start in range(len(found) - size + 1))


def _recall(part: Grams, within: Grams) -> float:
    return (part & within).total() / max(1, part.total())


def _overlap(first: Grams, second: Grams) -> float:
    """Dice's coefficient: 0 for nothing in common, 1 for the same words and word pairs."""
    return 2 * (first & second).total() / max(1, first.total() + second.total())
