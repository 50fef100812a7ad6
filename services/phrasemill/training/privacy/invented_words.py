"""Invents words and numbers, as stand-ins for a log's rare words and as canaries.

They are made from a seed and from public or common words, so they carry nothing secret.
"""

import random
import string
from collections.abc import Iterable, Sequence

from phrasemill.text.word_lists import listed_words

_FAMILIAR = slice(300, 5000)  # By frequency: neither function words nor obscure ones.
_KNOWN = slice(300, 30_000)
_ACRONYM = 4
_REAL_SHARE = 0.7
"""The share of stand-ins that are real words. With fewer, a model writes far more non-words than people do."""


class Inventor:
    def __init__(self, languages: Sequence[str], seed: str, common: Iterable[str] = ()) -> None:
        """Words come from the first of `languages` or, in another script, from the log's `common` words."""
        self.random = random.Random(seed)
        self._familiar, self._known = (
            list(filter(_is_plain, listed_words(languages[0])[ranks])) for ranks in (_FAMILIAR, _KNOWN)
        )
        self._alphabet = {*string.ascii_lowercase, *"".join(self._known)}
        self._foreign = list(filter(self._is_foreign, common))

    def word(self) -> str:
        """A real, familiar word."""
        return self.random.choice(self._familiar)

    def name(self, words: Sequence[str] = ()) -> str:
        """The start of one word and the end of another."""
        first, second = self.random.choices(words or self._known, k=2)
        return first[: (len(first) + 1) // 2] + second[len(second) // 3 :]

    def typo(self, word: str) -> str:
        """`word` with one letter after the first dropped, doubled or swapped with the next."""
        at = self.random.randrange(1, len(word) - 1)
        head, this, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
        return head + self.random.choice([following, this + this + following, following + this]) + tail

    def digits(self, count: int) -> str:
        return "".join(self.random.choices(string.digits, k=count))

    def stand_in(self, word: str) -> str:
        """A random word of the same kind. It keeps at most the length of `word`, and where its digits and signs are."""
        if self._foreign and self._is_foreign(word):
            return self.name(self._foreign)
        if any(map(str.isdigit, word)):
            return "".join(map(self._alike, word))
        if self.random.random() < _REAL_SHARE:
            return self.random.choice(self._known)
        if len(word) <= _ACRONYM:
            return "".join(map(self._alike, word))
        return self.name() if self.random.random() < 0.5 else self.typo(self.random.choice(self._known))

    def _is_foreign(self, word: str) -> bool:
        return any(letter.isalpha() and letter not in self._alphabet for letter in word.lower())

    def _alike(self, character: str) -> str:
        if character in string.punctuation:
            return character
        return self.digits(1) if character.isdigit() else self.random.choice(self.word())


def _is_plain(word: str) -> bool:
    return len(word) > 3 and word.isalpha()
