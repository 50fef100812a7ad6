"""Decides whether a rewrite is faithful to its source: by rules, then the embeddings' cosine, then entailment."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from phrasemill.text.faithfulness import (
    dates,
    language,
    meaning,
    names,
    numbers,
    persons,
    polarity,
    questions,
    quotations,
    repetition,
    roles,
    truecasing,
    units,
    verbatim,
)
from phrasemill.text.faithfulness.language import is_english
from phrasemill.text.faithfulness.meaning import Pair
from phrasemill.text.faithfulness.wording import Wording

VERSION = 2
"""In the signature of the score `faithful`. Raise it when a verdict changes."""
MIN_SIMILARITY = 0.6

Rule = Callable[[Wording, Wording], str]
"""Says what a rewrite changed, or nothing."""
_PAIRS_AT_ONCE = 256
_CHARACTERS_AT_ONCE = 50_000


class Fault(NamedTuple):
    """Why a rewrite is not faithful."""

    reason: str
    detail: str


_ADDITION = Fault("addition", "it may say what the source does not")
_OMISSION = Fault("omission", "it may not say all that the source says")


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
        literal: dict[str, Rule] = {
            "slots": lambda source, rewrite: verbatim.changed_slot(source.raw, rewrite.raw),
            "protected": lambda source, rewrite: protected.changed(source.raw, rewrite.raw),
        }
        self._english_rules: dict[str, Rule] = literal | {
            "answer": questions.answered,
            "question": questions.changed_question,
            "numbers": numbers.changed_number,
            "units": units.changed_unit,
            "dates": dates.changed_date,
            "quotation": quotations.changed_quotation,
            "negation": polarity.changed_negation,
            "opposite": polarity.reversed_word,
            "person": persons.changed_person,
            "roles": roles.swapped_roles,
            "names": functools.partial(names.changed_name, is_proper=is_proper),
            "addition": repetition.repeated_words,
        }
        self._foreign_rules: dict[str, Rule] = literal | {
            "answer": questions.changed_question_mark,
            "numbers": numbers.changed_digits,
            "units": units.changed_symbol,
            "language": language.changed_language,
            "negation": polarity.changed_foreign_negation,
            "opposite": polarity.reversed_foreign_word,
        }

    def rule_fault(self, source: str, rewrite: str) -> Fault | None:
        """The first fault that a rule finds, if any."""
        ours, theirs = self._wording(source), self._wording(rewrite)
        for reason, rule in (self._english_rules if ours.read(is_english) else self._foreign_rules).items():
            if reason not in self._skipped and (detail := rule(ours, theirs)):
                return Fault(reason, detail)
        return None

    def faults(self, pairs: Sequence[Pair], tick: Callable[[], None] = lambda: None) -> list[Fault | None]:
        """The first fault of each source and rewrite, if any. `tick` is called now and then, and may raise."""
        found: list[Fault | None] = []
        for batch in _batches(pairs):
            tick()
            found += self._faults(batch)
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
        found: dict[int, Fault] = {}
        english: dict[int, Pair] = {}
        foreign: dict[int, Pair] = {}
        for row, (source, rewrite) in enumerate(pairs):
            if fault := self.rule_fault(source, rewrite):
                found[row] = fault
            elif self._min_similarity and source != rewrite:
                ours, theirs = self._wording(source), self._wording(rewrite)
                (english if ours.read(is_english) else foreign)[row] = ours.spoken, theirs.spoken
        found |= self._english_faults(english) | self._foreign_faults(foreign)
        return [found.get(row) for row in range(len(pairs))]

    def _english_faults(self, pairs: dict[int, Pair]) -> dict[int, Fault]:
        """Each model sees only the pairs that the cheaper steps before it passed."""
        found, needed, least = {}, {}, self._min_similarity
        for row, cosine in _measured(meaning.similarity, pairs):
            if cosine < least:
                found[row] = Fault("meaning", f"similarity {cosine:.3f} is under min_similarity={least:g}")
            else:
                needed[row] = meaning.needed_support(cosine, least)
        backwards = {row: (rewrite, source) for row, (source, rewrite) in pairs.items()}
        for fault, directed in ((_ADDITION, pairs), (_OMISSION, backwards)):
            left = {row: directed[row] for row in needed if row not in found and fault.reason not in self._skipped}
            found |= {row: fault for row, chance in _measured(meaning.support, left) if chance < needed[row]}
        return found

    def _foreign_faults(self, pairs: dict[int, Pair]) -> dict[int, Fault]:
        least = meaning.least_foreign_similarity(self._min_similarity)
        return {
            row: Fault("meaning", f"similarity {cosine:.3f} is under {least:g}, which follows from min_similarity")
            for row, cosine in _measured(meaning.foreign_similarity, pairs)
            if cosine < least
        }


def _measured(measure: Callable[[list[Pair]], meaning.Scores], pairs: dict[int, Pair]) -> Iterable[tuple[int, float]]:
    """Each row with its score. With no rows, the measure's model is not loaded."""
    return zip(pairs, measure(list(pairs.values())).tolist(), strict=True) if pairs else ()


def _batches(pairs: Sequence[Pair]) -> Iterator[Sequence[Pair]]:
    start = characters = 0
    for end, (source, rewrite) in enumerate(pairs, 1):
        characters += len(source) + len(rewrite)
        if end == len(pairs) or end - start == _PAIRS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield pairs[start:end]
            start, characters = end, 0
