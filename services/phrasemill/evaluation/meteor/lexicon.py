"""What METEOR knows about a word: its stem, its synsets and whether it is a function word."""

import functools
import itertools
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import Stemmer
from numpy.typing import NDArray

from phrasemill.evaluation.meteor.resources import English

# WordNet's rules for the base of a regular noun, verb or adjective, in the order they are tried.
_SUFFIX_RULES = (
    *(("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh")),
    *(("men", "man"), ("ies", "y")),
    *(("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    *(("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
)
_SUFFIXES = tuple({suffix for suffix, _ in _SUFFIX_RULES})
_REMEMBERED_WORDS = 100_000
_REMEMBERED_LENGTH = 64

Key = TypeVar("Key", bound=Hashable)


class Vocabulary(NamedTuple):
    """The distinct words of one batch, as arrays indexed by a word's number."""

    stem: NDArray[np.int32]
    is_function: NDArray[np.bool_]
    table_word: NDArray[np.int32]  # the word's number in the paraphrase table, or -1
    synset_starts: NDArray[np.int64]
    synsets: NDArray[np.int32]  # ascending for each word


def numbering() -> defaultdict[Key, int]:
    """Return a dictionary that gives each new key the next number, from 0."""
    return defaultdict(itertools.count().__next__)


def numbers(keys: Iterable[Key], known: defaultdict[Key, int]) -> NDArray[np.int32]:
    """Return the number of each key, adding new keys to `known`."""
    return np.fromiter(map(known.__getitem__, keys), np.int32)


def starts(lengths: NDArray[np.integer] | Sequence[int]) -> NDArray[np.int64]:
    """Return where each of several runs laid end to end starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


class Lexicon:
    """Describes words, and remembers a bounded number of them. Safe to share between threads."""

    def __init__(self, english: English, table_words: Sequence[str]) -> None:
        self._english = english
        self._table_words = dict(zip(table_words, itertools.count()))
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._lock = threading.Lock()  # the stemmer has state
        self._remembered = functools.lru_cache(_REMEMBERED_WORDS)(self._describe)

    def vocabulary(self, words: Iterable[str]) -> Vocabulary:
        """Describe one or more distinct words."""
        with self._lock:
            entries = [
                self._remembered(word) if len(word) <= _REMEMBERED_LENGTH else self._describe(word) for word in words
            ]
        stems, is_function, table_word, synsets = zip(*entries, strict=True)
        return Vocabulary(
            numbers(stems, numbering()),
            np.array(is_function, np.bool_),
            np.array(table_word, np.int32),
            starts(list(map(len, synsets))),
            np.fromiter(itertools.chain.from_iterable(synsets), np.int32),
        )

    def knows(self, word: str) -> bool:
        """Whether the word is a function word or in WordNet."""
        return word in self._english.function_words or word in self._english.synsets or bool(self._bases(word))

    def synsets(self, word: str) -> tuple[int, ...]:
        """Return the synsets of a word and of its base forms, ascending."""
        listed = self._english.synsets
        found = listed.get(word, "")
        for base in self._bases(word):
            found += " " + listed.get(base, "")
        return tuple(sorted(set(map(int, found.split())))) if found else ()

    def _bases(self, word: str) -> Sequence[str]:
        if irregular := self._english.irregular_bases.get(word):
            return irregular
        if len(word) > 2 and word.endswith(_SUFFIXES) and not word.endswith("ss"):
            for suffix, ending in _SUFFIX_RULES:
                if word.endswith(suffix):
                    base = word.removesuffix(suffix) + ending
                    if base in self._english.synsets:
                        return (base,)
        return ()

    def _describe(self, word: str) -> tuple[str, bool, int, tuple[int, ...]]:
        return (
            self._stemmer.stemWord(word) if len(word) > 1 else word,  # it refuses a lone surrogate
            word in self._english.function_words,
            self._table_words.get(word, -1),
            self.synsets(word),
        )
