"""The contract of a metric. Corpus scores, segment scores, intervals and tests are all built on it."""

import functools
from abc import ABC, abstractmethod
from importlib import metadata

from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.v1.scoring_pb2 import Score


class Metric(ABC):
    """Built from a request's resolved `ScoreOptions`."""

    name: str
    settings: str  # the signature, less the number of references and the resampling
    uses_references = True
    uses_sources = False
    lower_is_better = False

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


def sacrebleu_settings(**items: str | int) -> str:
    """A signature in sacreBLEU's form, after its first item, the number of references.

    Importing sacreBLEU takes longer than scoring a test set, so a metric does that only for one of its tokenizers.
    """
    words = (f"{name}:{('no', 'yes')[item] if isinstance(item, bool) else item}" for name, item in items.items())
    return "|".join([*words, f"version:{_sacrebleu_version()}"])


@functools.cache
def _sacrebleu_version() -> str:
    return metadata.version("sacrebleu")
