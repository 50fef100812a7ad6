"""Client calls that train a model, or check its options beforehand."""

from collections.abc import Iterable
from pathlib import Path

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.client.models import is_stored_or_local, provide_model
from phrasemill.client.stubs import TrainingServiceStub
from phrasemill.core.options import Options, build
from phrasemill.v1 import training_pb2 as pb
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_result_pb2 import TrainingResult

_QUERIES_UNDER_RULES = 2_000_000
"""The rules take about a gigabyte for each million distinct queries, so a larger log is sampled. Its traffic is not."""


class TrainingCalls(JobCalls):
    def train(
        self,
        corpus: Source,
        options: Options[TrainingOptions] = None,
        *,
        dev: Source | None = None,
        initial: Source | None = None,
        vocabulary: Iterable[Source] = (),
        privacy: Options[PrivacyOptions] = None,
        searches: Source | None = None,
    ) -> TrainingResult:
        """Train a model on a cleaned corpus.

        Args:
            corpus: The corpus that `clean_queries`, `clean_pairs` or `synthesize` made.
            options: Its `model` is a preset, a hub model, or like `initial`.
            dev: A corpus for choosing weights.
            initial: A model to start from: an artifact, or a folder in Phrasemill's format or that of `transformers`.
            vocabulary: More corpora that a new tokenizer should learn from.
            privacy: For queries: how the log is protected. With `epsilon`, clean it with `per_user`.
            searches: For queries: the `searches` of the same cleaning. With them, the model gets a traffic model.
        """
        chosen, start = self.starting_point(options, initial)
        request = pb.TrainRequest(
            corpus=self.provide("training", corpus),
            dev=self.provide("training", dev) if dev else "",
            initial=start,
            vocabulary=[self.provide("training", each) for each in vocabulary],
            options=chosen,
            privacy=_given(privacy),
            searches=self.provide("training", searches) if searches else "",
        )
        return self.wait("training", self.stub("training", TrainingServiceStub).Train(request).job).training

    def check_training(
        self, options: Options[TrainingOptions], task: str | None = None, privacy: Options[PrivacyOptions] = None
    ) -> str:
        """Refuse options that `train` would, and return the model's task: `queries` or `paraphrase`."""
        chosen, start = self.starting_point(options, None)
        request = pb.CheckTrainingRequest(initial=start, options=chosen, task=task, privacy=_given(privacy))
        return self.stub("training", TrainingServiceStub).CheckTraining(request).task

    def starting_point(self, options: Options[TrainingOptions], initial: Source | None) -> tuple[TrainingOptions, str]:
        """The options for a request, and the id of the model to start from, if `initial` or `model` names one."""
        chosen = build(TrainingOptions, options)
        if initial is None and is_stored_or_local(chosen.model):
            initial = Path(chosen.model) if Path(chosen.model).exists() else chosen.model
        if initial is None:
            return chosen, ""
        chosen.ClearField("model")
        return chosen, provide_model(self, "training", initial, pretrained=True)


def cleaning_for(privacy: PrivacyOptions, options: Options[QueryCleaningOptions] = None) -> QueryCleaningOptions:
    """`options`, with what a log needs if it is to be trained on under `privacy`.

    Its searches are kept for a traffic model, unless that would take a share of `epsilon` that nobody asked to spend.
    """
    chosen = build(QueryCleaningOptions, options)
    if not (chosen.HasField("searches") or privacy.HasField("epsilon")):
        chosen.searches = True
    if privacy.HasField("personal"):
        chosen.personal.MergeFrom(privacy.personal)
    if privacy.HasField("epsilon"):
        chosen.per_user = True
    elif privacy.public and not chosen.HasField("public"):
        chosen.public = True
    elif not (privacy.public or chosen.per_user or chosen.split.HasField("sample")):
        chosen.split.sample = _QUERIES_UNDER_RULES
    return chosen


def _given(privacy: Options[PrivacyOptions]) -> PrivacyOptions | None:
    chosen = build(PrivacyOptions, privacy)
    return chosen if chosen.ListFields() else None
