"""The contract of a metric. Corpus scores, segment scores, intervals and tests are all built on it."""

from abc import ABC, abstractmethod
from typing import Any

from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.v1.scoring_pb2 import Score


class Metric(ABC):
    """Built from a request's resolved `ScoreOptions`."""

    name: str
    settings: str  # the signature, less the number of references and the resampling
    uses_references = True
    uses_sources = False

    @abstractmethod
    def statistics(self, batch: Batch) -> Array:
        """A row for each segment. The sum of any rows describes those segments as a corpus."""

    @abstractmethod
    def scores(self, totals: Array) -> Array:
        """The score of each row of summed statistics, which are float64."""

    def describe(self, totals: Array) -> Score:
        """The score of one such row, with whatever explains it."""
        return Score(score=self.scores(totals[None])[0])

    def for_segments(self) -> "Metric":
        """The variant that suits single segments. It takes the same statistics."""
        return self


def settings_of(original: Any) -> str:
    """The signature of one of sacreBLEU's metrics, after its first item, the number of references."""
    original.num_refs = 1
    return str(original.get_signature()).partition("|")[2]
