"""Batches of segments to score: checked against the limits, and cut into chunks that fit the processor's cache."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar, cast

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.symbols import Symbols, code_points, lengths_of
from phrasemill.evaluation.scoring.texts import blanks, concatenate, select

T = TypeVar("T")

MAX_CHARACTERS = 50_000  # of one text
MAX_REFERENCES = 10_000  # of one segment
MAX_OUTPUTS = 256  # of one hypothesis, since diversity compares every pair
MAX_SEGMENT_CHARACTERS = 2_000_000  # of all the texts of one segment

_CHUNK_CHARACTERS = 100_000
_FEW_TEXTS = 32
_CHARACTERS_OF_OVERHEAD = 8  # an empty text costs something too


@dataclass(slots=True)
class Batch:
    """One system's hypotheses. Segment `s` has `references[groups[s]:groups[s + 1]]`, never none."""

    hypotheses: Sequence[str]
    references: Sequence[str]
    groups: Array
    sources: Sequence[str]  # empty if none were given
    first: int  # the number of segments before these
    check: Callable[[], None] = lambda: None  # A slow metric calls it now and then; it raises if the caller has left.
    common: dict[Hashable, Any] = field(default_factory=dict, repr=False)  # work on the references, for every system
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def texts(self) -> Sequence[str]:
        return concatenate(self.hypotheses, self.references)

    @property
    def counts(self) -> Array:
        return self.groups[1:] - self.groups[:-1]

    @property
    def outputs(self) -> list[list[str]]:
        """Each hypothesis as the several outputs between its tabs. Blank ones are dropped, but never all."""
        return self.shared("outputs", _split_outputs)

    def shared(self, key: Hashable, make: Callable[["Batch"], T]) -> T:
        """Work that several metrics of a request need, done once."""
        if key not in self._shared:
            self._shared[key] = make(self)
        return cast(T, self._shared[key])

    def code_points(self, lowercase: bool) -> Symbols:
        """`texts` as code points."""
        return self.shared(lowercase, lambda _: code_points(self.texts, lowercase))

    def for_each_reference(self, values: Array) -> Array:
        """Repeat each segment's value for each of its references."""
        return values if len(self.references) == len(values) else np.repeat(values, self.counts)

    def best(self, rows: Array, merits: Array) -> Array:
        """Of a row for each reference, keep each segment's first with the highest merit."""
        if len(rows) == len(self.hypotheses):
            return rows
        starts = self.groups[:-1]
        winners = np.flatnonzero(merits == self.for_each_reference(np.maximum.reduceat(merits, starts)))
        return rows[winners[np.searchsorted(winners, starts)]]

    def first_outputs(self) -> "Batch":
        return self.shared("first outputs", lambda _: self.with_hypotheses([each[0] for each in self.outputs]))

    def with_hypotheses(self, hypotheses: Sequence[str]) -> "Batch":
        return Batch(hypotheses, self.references, self.groups, self.sources, self.first, self.check, self.common)

    def against_sources(self) -> "Batch":
        return Batch(self.hypotheses, self.sources, np.arange(len(self.sources) + 1), self.sources, self.first)


def chunks(
    systems: Sequence[Sequence[str]],
    references: Sequence[str],
    counts: Sequence[int],
    sources: Sequence[str],
    first: int = 0,
    keep_blanks: bool = False,
    check: Callable[[], None] = lambda: None,
) -> Iterator[list[Batch]]:
    """Check the columns, then yield a batch for each system, a run of segments at a time.

    `counts` is the number of references of each segment; if it is empty, each has one.
    """
    columns = {"the hypothesis": systems[0]}
    for number in range(1, len(systems)):
        columns[f"the hypothesis of rival {number}"] = systems[number]
    if sources:
        columns["the source"] = sources
    groups = _check_counts(columns, len(references), counts, first)
    if not systems[0]:
        return
    if len(references) > len(systems[0]) and not keep_blanks:
        references, groups = _drop_missing(references, groups)
    if len(references) <= _FEW_TEXTS and sum(map(len, chain(references, sources, *systems))) <= MAX_CHARACTERS:
        # No limit is near, and numpy would take longer to cut so few texts than the metrics to score them.
        check()
        yield _with_rivals(Batch(systems[0], references, groups, sources, first, check), systems[1:])
        return
    sizes = _check_sizes(columns, references, groups, first)
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _CHUNK_CHARACTERS)) + 1
    for start, end in pairwise([0, *cuts.tolist(), len(sizes)]):
        theirs, bounds = references[groups[start] : groups[end]], groups[start : end + 1] - groups[start]
        check()
        leader = Batch(systems[0][start:end], theirs, bounds, sources[start:end], first + start, check)
        yield _with_rivals(leader, [texts[start:end] for texts in systems[1:]])


def _with_rivals(leader: Batch, rivals: Sequence[Sequence[str]]) -> list[Batch]:
    return [leader, *map(leader.with_hypotheses, rivals)]


def _split_outputs(batch: Batch) -> list[list[str]]:
    outputs = [list(filter(str.strip, text.split("\t"))) or [""] for text in batch.hypotheses]
    refuse_over(MAX_OUTPUTS, lengths_of(outputs), "segment {}", "outputs", batch.first, "score a sample of them")
    return outputs


def _check_counts(columns: dict[str, Sequence[str]], references: int, counts: Sequence[int], first: int) -> Array:
    segments = len(columns["the hypothesis"])
    for role, items in (*columns.items(), ("references", counts or range(references))):
        if (count := len(items)) != segments:
            raise InvalidInput(
                f"there are {segments:,} hypotheses but {role} for {count:,}; the columns must cover the same "
                "segments, with reference_counts if a segment has several references",
                "COUNT_MISMATCH",
            )
    if not len(counts):
        return np.arange(segments + 1)
    if (total := sum(counts)) != references:
        raise InvalidInput(
            f"reference_counts add up to {total:,} but there are {references:,} references", "COUNT_MISMATCH"
        )
    if 0 in counts:
        raise InvalidInput(f"segment {first + counts.index(0) + 1} has no reference; give at least one", "NO_REFERENCE")
    if references - segments >= MAX_REFERENCES:
        refuse_over(MAX_REFERENCES, np.array(counts), "segment {}", "references", first, "use fewer")
    return np.fromiter(accumulate(counts, initial=0), np.int64, segments + 1)


def _drop_missing(references: Sequence[str], groups: Array) -> tuple[Sequence[str], Array]:
    """A blank reference beside a real one is a missing one. A segment with only blank ones keeps its first."""
    if not (missing := blanks(references)):
        return references, groups
    keep = np.ones(len(references), np.bool_)
    keep[missing] = False
    keep[groups[:-1]] |= ~np.logical_or.reduceat(keep, groups[:-1])
    return select(references, keep), np.concatenate(([0], np.cumsum(keep)))[groups]


def _check_sizes(columns: dict[str, Sequence[str]], references: Sequence[str], groups: Array, first: int) -> Array:
    """Return roughly how much work each segment is."""
    lengths = lengths_of(references)
    longest = {role: lengths_of(texts) for role, texts in columns.items()}
    sizes: Array = np.add.reduceat(lengths, groups[:-1]) + sum(longest.values())
    if sizes.max() > MAX_CHARACTERS:
        longest["a reference"] = np.maximum.reduceat(lengths, groups[:-1])
        for role, each in longest.items():
            refuse_over(MAX_CHARACTERS, each, role + " of segment {}", "characters", first, "split it into sentences")
        refuse_over(MAX_SEGMENT_CHARACTERS, sizes, "segment {}", "characters in all", first, "use fewer references")
    sizes += (groups[1:] - groups[:-1] + len(columns)) * _CHARACTERS_OF_OVERHEAD
    return sizes


def refuse_over(limit: int, amounts: Array, subject: str, unit: str, first: int, fix: str) -> None:
    if amounts.max() > limit:
        at = int(np.argmax(amounts > limit))
        raise InvalidInput(
            f"{subject.format(first + at + 1)} has {amounts[at]:,} {unit}, over the limit of {limit:,}; {fix}",
            "SEGMENT_TOO_LONG",
        )
