"""Cuts a long pair of texts into short ones, since the models learnt from sentences and read at most 512 tokens."""

import textwrap
from typing import NamedTuple

from phrasemill.text.sentences import sentences
from phrasemill.text.words import words

_SHORT_CHARACTERS = 400
_REACH = 8
"""How many sentences from its expected place a sentence's counterpart may be."""


class Passage(NamedTuple):
    claim: str
    counterpart: str
    """The sentence of the other text that shares most words with the claim."""
    contexts: tuple[str, ...]
    """That sentence alone and with each neighbour, since a rewrite may join or split sentences."""


def passages(text: str, other: str) -> list[Passage]:
    """Each claim of `text`, with the part of `other` that should support it. Short texts stay whole."""
    ours, theirs = _pieces(text), _pieces(other)
    if max(len(text), len(other)) <= _SHORT_CHARACTERS or not (ours and theirs):
        return [Passage(text, other, (other,))]
    vocabularies, found = [set(words(piece)) for piece in theirs], []
    for number, claim in enumerate(ours):
        expected, own = number * len(theirs) // len(ours), set(words(claim))
        near = range(max(0, expected - _REACH), min(len(theirs), expected + _REACH + 1))
        overlaps = {at: len(own & vocabularies[at]) / (1 + len(own | vocabularies[at])) for at in near}
        best = max(near, key=overlaps.__getitem__)
        runs = (theirs[best : best + 1], theirs[best : best + 2], theirs[max(0, best - 1) : best + 1])
        found.append(Passage(claim, theirs[best], tuple(dict.fromkeys(map(" ".join, runs)))))
    return found


def _pieces(text: str) -> list[str]:
    return [piece for sentence in sentences(text) for piece in textwrap.wrap(sentence, _SHORT_CHARACTERS)]
