"""Filters sampled queries before release: it drops degenerate text, repeats, personal data and the log's rare text."""

from collections import Counter

import polars as pl

from phrasemill.generation.filters import flaw
from phrasemill.generation.model_cache import LoadedModel
from phrasemill.nn import card as cards
from phrasemill.text import fingerprints
from phrasemill.text.personal_data import holds_personal_data
from phrasemill.v1.generation_pb2 import QueryOptions

_LONG = 5


class Gate:
    def __init__(self, model: LoadedModel, options: QueryOptions, *, balances_lengths: bool = True) -> None:
        self._distinct = options.distinct
        self._mode = cards.PUBLIC if options.public else cards.privacy_of(model.card)
        self._personal = model.card.personal
        self._rare = model.rare if self._mode == cards.RULES else None
        # Tokens carry their space in front, so a space at the end of the prefix cannot be forced.
        self._start = " ".join([*options.prefix.split(), ""]) if options.prefix.endswith(" ") else ""
        self._released: set[int] = set()
        self._lengths = _LengthBalancer() if balances_lengths and self._rare is not None else None

    def admit(self, texts: list[str], most: int, dropped: Counter[str]) -> list[str]:
        hashes = fingerprints.of_queries(texts)
        leaks = self._leaks(texts, hashes)
        admitted: list[str] = []
        for place, (text, key) in enumerate(zip(texts, hashes.tolist(), strict=True)):
            if len(admitted) == most:
                break
            if reason := self._objection(text, key, leaks.get(place)):
                dropped[reason] += 1
                continue
            admitted.append(text)
            if self._distinct:
                self._released.add(key)
        return admitted

    def forget(self, texts: list[str]) -> None:
        """Let texts that were admitted, and then not released, come again."""
        self._released.difference_update(fingerprints.of_queries(texts).tolist())

    def objections(self, texts: pl.Series, hashes: fingerprints.Hashes) -> dict[int, str]:
        """Why each text that is degenerate or could leak may not be released, by its index. Repeats are not sought."""
        listed = texts.to_list()
        flaws = {place: reason for place, reason in enumerate(map(flaw, listed)) if reason}
        return self._leaks(listed, hashes) | flaws

    def _objection(self, text: str, key: int, leak: str | None) -> str | None:
        if reason := flaw(text):
            return reason
        if not text.startswith(self._start):
            return "not_the_prefix"
        if key in self._released:
            return "repeat"
        if self._lengths and not self._lengths.wants(text, passes=leak is None):
            return leak or "length"
        return leak

    def _leaks(self, texts: list[str], hashes: fingerprints.Hashes) -> dict[int, str]:
        """The reason to withhold each text that could reveal something of the log, by the text's index."""
        if self._mode == cards.PUBLIC:
            return {}
        personal = holds_personal_data(pl.Series(texts, dtype=pl.String), self._personal)
        leaks = dict.fromkeys(personal.arg_true().to_list(), "personal")
        if self._rare is None:
            return leaks
        rare = dict.fromkeys(fingerprints.with_rare_ngrams(self._rare, texts), "rare")
        return rare | leaks | dict.fromkeys(fingerprints.contains(self._rare, hashes).nonzero()[0].tolist(), "copy")


class _LengthBalancer:
    """Keeps the distribution of lengths, which the rules would skew, as long samples more often hold something rare.

    Each length in words is released at the rate at which long samples pass, or half the overall rate if that is more.
    """

    def __init__(self) -> None:
        self._sampled, self._passed, self._released = ([0] * (_LONG + 1) for _ in range(3))

    def wants(self, text: str, passes: bool) -> bool:
        length = min(text.count(" ") + 1, _LONG)
        self._sampled[length] += 1
        if not passes:
            return False
        self._passed[length] += 1
        of_long = (self._passed[_LONG] + 1) / (self._sampled[_LONG] + 1)
        rate = max(of_long, sum(self._passed) / sum(self._sampled) / 2)
        wanted = self._released[length] < rate * self._sampled[length]
        self._released[length] += wanted
        return wanted
