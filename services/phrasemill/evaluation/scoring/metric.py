"""The base class of all metrics: statistics for each segment, and a formula that turns their sums into a score."""

import functools
from abc import ABC, abstractmethod
from importlib import metadata

from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.languages import Survey
from phrasemill.v1.scoring_pb2 import Score


class Metric(ABC):
    """Built from a request's resolved `ScoreOptions`."""

    name: str
    settings: str  # the signature, less the number of references and the resampling
    uses_references = True
    uses_sources = False
    uses_outputs = False  # whether it compares the several outputs in each hypothesis
    lower_is_better = False
    needs_token = ""  # what it would do that a server's anonymous callers may not ask for

    @abstractmethod
    def statistics(self, batch: Batch) -> Array:
        """A row for each segment. The sum of any rows describes those segments as a corpus."""

    @abstractmethod
    def scores(self, totals: Array) -> Array:
        """The score of each row of summed statistics, which are float64."""

    def describe(self, totals: Array) -> Score:
        """The score of one such row, with whatever explains it."""
        return Score(score=self.scores(totals[None])[0])

    def describe_segments(self, rows: Array) -> Score:
        """The scores of single segments, from their statistics as float64."""
        return Score(segments=self.scores(rows).tolist())

    def for_segments(self) -> "Metric":
        """The variant that suits single segments. It takes the same statistics."""
        return self

    def caveat(self, references: Survey) -> str:
        """Why the score means little for references that are written so, if it does."""
        return ""


class MeanF1(Metric):
    """The mean of the segments' F1. A row is a segment's precision, recall and F1, and 1."""

    PRECISION, RECALL, F1, COUNT = range(4)

    def scores(self, totals: Array) -> Array:
        means: Array = totals[:, self.F1] / totals[:, self.COUNT]
        return 100 * means

    def describe(self, totals: Array) -> Score:
        precision, recall, f1 = (100 * (totals[: self.COUNT] / totals[self.COUNT])).tolist()
        return Score(score=f1, precision=precision, recall=recall, details=f"(P = {precision:.1f} R = {recall:.1f})")

    def describe_segments(self, rows: Array) -> Score:
        precisions, recalls, f1 = (100 * rows.T[: self.COUNT]).tolist()
        return Score(segments=f1, segment_parts=Score.SegmentParts(precisions=precisions, recalls=recalls))


def signature(**items: str | int) -> str:
    """A signature in sacreBLEU's form, after its first item, the number of references."""
    return "|".join(f"{name}:{('no', 'yes')[item] if isinstance(item, bool) else item}" for name, item in items.items())


def sacrebleu_settings(**items: str | int) -> str:
    """A signature with sacreBLEU's version, found without importing it, which takes longer than most scoring."""
    return signature(**items, version=_sacrebleu_version())


@functools.cache
def _sacrebleu_version() -> str:
    return metadata.version("sacrebleu")
