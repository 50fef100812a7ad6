"""METEOR 1.5 as a metric. The work is in `phrasemill.evaluation.meteor`."""

from itertools import pairwise

from phrasemill.evaluation import meteor
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.metric import Metric
from phrasemill.v1.scoring_pb2 import ScoreOptions


class Meteor(Metric):
    name = "METEOR"
    settings = meteor.SIGNATURE

    def __init__(self, options: ScoreOptions) -> None:
        """It has no options."""

    def statistics(self, batch: Batch) -> Array:
        references = [batch.references[start:end] for start, end in pairwise(batch.groups.tolist())]
        return meteor.statistics(batch.hypotheses, references, batch.first)

    def scores(self, totals: Array) -> Array:
        return meteor.aggregate(totals)
