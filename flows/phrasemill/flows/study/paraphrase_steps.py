"""The calls that a study of paraphrasers makes."""

from collections.abc import Sequence

from phrasemill.client import Client
from phrasemill.client.scoring import in_order
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.generation_pb2 import ParaphraseOptions
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions, ScoreResponse
from phrasemill.v1.synthesis_pb2 import SynthesisOptions
from phrasemill.v1.synthesis_result_pb2 import SynthesisResult
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_result_pb2 import TrainingResult


def clean(
    client: Client,
    files: Sequence[str | SynthesisResult],
    rules: PairCleaningOptions,
    without_pairs_of: Sequence[CleaningResult] = (),
    without_texts_of: Sequence[CleaningResult] = (),
    without_dev_of: Sequence[CleaningResult] = (),
) -> CleaningResult:
    texts = [*(each.corpus for each in without_texts_of), *(each.dev for each in without_dev_of if each.dev.id)]
    inputs = [each if isinstance(each, str) else each.corpus for each in files]
    return client.clean_pairs(
        inputs, rules, exclude_pairs=[each.corpus for each in without_pairs_of], exclude_texts=texts
    )


def synthesize(client: Client, sources: CleaningResult, teacher: SynthesisOptions) -> SynthesisResult:
    return client.synthesize(None if teacher.write_sources else sources.corpus, teacher)


def train(
    client: Client,
    cleaned: CleaningResult,
    dev: CleaningResult | None,
    chosen: TrainingOptions,
    before: TrainingResult | None,
    vocabulary: Sequence[CleaningResult],
) -> TrainingResult:
    return client.train(
        cleaned.corpus,
        chosen,
        dev=dev.corpus if dev else cleaned.dev.id or None,
        initial=before.model if before else None,
        vocabulary=[each.corpus for each in vocabulary],
    )


def generate(
    client: Client, trained: TrainingResult, test: CleaningResult, chosen: ParaphraseOptions
) -> GenerationResult:
    return client.paraphrase_corpus(trained.model, test.corpus, chosen)


def evaluate(
    client: Client,
    test: CleaningResult,
    baseline: GenerationResult | None,
    ours: GenerationResult,
    chosen: ScoreOptions,
) -> ScoreResponse:
    """Without a baseline, the comparison is with copying the input."""
    return client.compare_corpora(baseline.corpus if baseline else test.corpus, ours.corpus, test.corpus, chosen)


def systems(compared: ScoreResponse, chosen: ScoreOptions) -> list[dict[str, Score]]:
    """The baseline's scores, then ours."""
    return [in_order(scores, chosen) for scores in (compared.scores, compared.rivals[0].scores)]
