"""Decides whether a rewrite is faithful to its source: by rules, then the embeddings' cosine, then entailment."""

import functools
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phrasemill.text import embeddings, entailment
from phrasemill.text.faithfulness import dates, names, numbers, persons, polarity, roles, truecasing, units, verbatim
from phrasemill.text.faithfulness.wording import Wording

MIN_SIMILARITY = 0.7
MIN_ENTAILMENT = 0.6

Pair = tuple[str, str]
_PAIRS_AT_ONCE = 256


class Fault(NamedTuple):
    """Why a rewrite is not faithful."""

    reason: str
    detail: str


@dataclass
class Choice:
    """What became of one source's candidates. Those after the last that was needed are in neither list."""

    kept: list[str] = field(default_factory=list)
    rejected: list[tuple[str, Fault]] = field(default_factory=list)


class Check:
    """`skipped` names reasons not to test. With a `min_similarity` of 0, only the rules run, and no model loads."""

    def __init__(
        self, protect: Iterable[str] = (), skipped: Collection[str] = (), min_similarity: float = MIN_SIMILARITY
    ) -> None:
        self._skipped, self._min_similarity = frozenset(skipped), min_similarity
        self._wording = functools.lru_cache(4)(Wording)
        protected = verbatim.ProtectedTerms(protect)
        is_proper = truecasing.is_proper if min_similarity else lambda word: False
        self._rules: dict[str, Callable[[Wording, Wording], str]] = {
            "slots": lambda source, rewrite: verbatim.changed_slot(source.raw, rewrite.raw),
            "protected": lambda source, rewrite: protected.changed(source.raw, rewrite.raw),
            "numbers": numbers.changed_number,
            "units": units.changed_unit,
            "dates": dates.changed_date,
            "negation": polarity.changed_negation,
            "opposite": polarity.reversed_word,
            "person": persons.changed_person,
            "roles": roles.swapped_roles,
            "names": functools.partial(names.changed_name, is_proper=is_proper),
        }

    def rule_fault(self, source: str, rewrite: str) -> Fault | None:
        ours, theirs = self._wording(source), self._wording(rewrite)
        for reason, rule in self._rules.items():
            if reason not in self._skipped and (detail := rule(ours, theirs)):
                return Fault(reason, detail)
        return None

    def faults(self, pairs: Sequence[Pair], tick: Callable[[], None] = lambda: None) -> list[Fault | None]:
        """The first fault of each source and rewrite, if any. `tick` is called now and then, and may raise."""
        found: list[Fault | None] = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            tick()
            found += self._faults(pairs[start : start + _PAIRS_AT_ONCE])
        return found

    def choose(
        self,
        sources: Sequence[str],
        candidates: Sequence[Sequence[str]],
        wanted: Sequence[int],
        tick: Callable[[], None] = lambda: None,
    ) -> list[Choice]:
        """The first `wanted` faithful candidates of each source. Each round checks only as many as are still needed."""
        choices = [Choice() for _ in sources]
        while True:
            rows = []
            for row, choice in enumerate(choices):
                checked = len(choice.kept) + len(choice.rejected)
                rows += [(row, text) for text in candidates[row][checked : checked + wanted[row] - len(choice.kept)]]
            if not rows:
                return choices
            faults = self.faults([(sources[row], text) for row, text in rows], tick)
            for (row, text), fault in zip(rows, faults, strict=True):
                if fault:
                    choices[row].rejected.append((text, fault))
                else:
                    choices[row].kept.append(text)

    def _faults(self, pairs: Sequence[Pair]) -> list[Fault | None]:
        found = [self.rule_fault(*pair) for pair in pairs]
        if not self._min_similarity:
            return found
        spoken = [(verbatim.unmarked(source), verbatim.unmarked(rewrite)) for source, rewrite in pairs]
        for stage in (self._dissimilar, self._omitting, self._adding):
            if rows := [row for row, fault in enumerate(found) if not fault]:
                for row, fault in zip(rows, stage([spoken[row] for row in rows]), strict=True):
                    found[row] = fault
        return found

    def _dissimilar(self, pairs: Sequence[Pair]) -> list[Fault | None]:
        vectors, least = embeddings.embed([text for pair in pairs for text in pair]), self._min_similarity
        return [
            Fault("meaning", f"similarity {cosine:.3f} is under min_similarity={least:g}") if cosine < least else None
            for cosine in np.einsum("ij,ij->i", vectors[::2], vectors[1::2])
        ]

    def _omitting(self, pairs: Sequence[Pair]) -> list[Fault | None]:
        fault = Fault("omission", "the source does not follow from it")
        return self._unentailed([(rewrite, source) for source, rewrite in pairs], fault)

    def _adding(self, pairs: Sequence[Pair]) -> list[Fault | None]:
        return self._unentailed(pairs, Fault("addition", "it does not follow from the source"))

    def _unentailed(self, pairs: Sequence[Pair], fault: Fault) -> list[Fault | None]:
        if fault.reason in self._skipped:
            return [None] * len(pairs)
        return [fault if chance < MIN_ENTAILMENT else None for chance in entailment.entailment(pairs)]
