"""The rule that a rewrite does not repeat itself, as weak models do. A repeat is entailed, so the models pass it."""

import itertools
from collections import Counter

from phrasemill.text.faithfulness.wording import FUNCTION_WORDS, Wording

_LEAST_SHARE = 1 / 8
"""Of a rewrite's bigrams. A long text repeats a few by chance."""


def repeated_words(source: Wording, rewrite: Wording) -> str:
    ours, theirs = source.read(_bigrams), rewrite.read(_bigrams)
    for first, second in itertools.pairwise(rewrite.tokens):
        if first == second and first.isalpha() and (first, second) in theirs and (first, second) not in ours:
            return f"repeated {first}"
    if _repeats(theirs) - _repeats(ours) < max(1, _LEAST_SHARE * (len(_words(rewrite)) - 1)):
        return ""
    ((bigram, _),) = theirs.most_common(1)
    return f"repeated {' '.join(bigram)}"


def _words(text: Wording) -> list[str]:
    return [token for token in text.tokens if token.isalnum()]


def _bigrams(text: Wording) -> Counter[tuple[str, str]]:
    """Those with a content word."""
    return Counter(pair for pair in itertools.pairwise(_words(text)) if not FUNCTION_WORDS.issuperset(pair))


def _repeats(bigrams: Counter[tuple[str, str]]) -> int:
    return bigrams.total() - len(bigrams)
