"""Word and character error rates as `jiwer` computes them.

A row is the hits, substitutions, deletions and insertions, against the reference that needs the fewest edits.
"""

from abc import abstractmethod

import numpy as np

from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.levenshtein import edit_counts
from phrasemill.evaluation.scoring.kernels.symbols import Symbols, stripped, words
from phrasemill.evaluation.scoring.languages import Survey
from phrasemill.evaluation.scoring.metric import Metric, signature
from phrasemill.v1.scoring_pb2 import ErrorStatistics, Score, ScoreOptions


class _ErrorRate(Metric):
    lower_is_better = True

    def __init__(self, options: ScoreOptions) -> None:
        """These have no options."""

    @abstractmethod
    def units(self, batch: Batch) -> Symbols:
        """The words or characters to align."""

    def statistics(self, batch: Batch) -> Array:
        rows = edit_counts(self.units(batch), batch.groups)
        return batch.best(rows, -(rows[:, 1] + rows[:, 2] + rows[:, 3]))

    def scores(self, totals: Array) -> Array:
        hits, substitutions, deletions, insertions = totals.T
        rates: Array = (substitutions + deletions + insertions) / np.maximum(hits + substitutions + deletions, 1)
        return 100 * rates

    def describe(self, totals: Array) -> Score:
        hits, substitutions, deletions, insertions = map(int, totals)
        errors = ErrorStatistics(hits=hits, substitutions=substitutions, deletions=deletions, insertions=insertions)
        errors.sys_len, errors.ref_len = hits + substitutions + insertions, hits + substitutions + deletions
        details = f"(sub = {substitutions} del = {deletions} ins = {insertions} ref_len = {errors.ref_len})"
        return Score(score=super().describe(totals).score, details=details, errors=errors)


class Wer(_ErrorRate):
    name = "WER"
    settings = signature(case="mixed", tok="space")

    def units(self, batch: Batch) -> Symbols:
        return words(batch.code_points(lowercase=False), batch.groups, Split.JIWER)

    def caveat(self, references: Survey) -> str:
        return references.unspaced_caveat("WER", "use cer")


class Cer(_ErrorRate):
    name = "CER"
    settings = signature(case="mixed", tok="char", space=True)

    def units(self, batch: Batch) -> Symbols:
        return stripped(batch.code_points(lowercase=False))
