"""Orders a source's candidate paraphrases, best first, and drops copies, repeats and degenerate ones."""

import statistics
from collections import Counter
from collections.abc import Sequence

from phrasemill.generation.filters import flaw
from phrasemill.text.overlap import skeleton
from phrasemill.text.words import words
from phrasemill.v1.generation_pb2 import ParaphraseOptions

Grams = Counter[tuple[str, ...]]
_PHRASES = (2, 3, 4)


def rank(source: str, candidates: Sequence[str], scores: Sequence[float], options: ParaphraseOptions) -> list[str]:
    merits = _rerank_scores(source, candidates, scores, options)
    taken = set() if options.allow_copy else {skeleton(source)}
    best = []
    for _, text in sorted(zip(merits, candidates, strict=True), reverse=True):
        if (key := skeleton(text)) not in taken and flaw(text) in (None, flaw(source)):
            taken.add(key)
            best.append(text)
    return best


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


def _grams(text: str, sizes: Sequence[int] = (1, 2)) -> Grams:
    found = words(text)
    return Counter(tuple(found[start : start + size]) for size in sizes for start in range(len(found) - size + 1))


def _recall(part: Grams, within: Grams) -> float:
    return (part & within).total() / max(1, part.total())


def _overlap(first: Grams, second: Grams) -> float:
    """Dice's coefficient: 0 for nothing in common, 1 for the same words and word pairs."""
    return 2 * (first & second).total() / max(1, first.total() + second.total())
