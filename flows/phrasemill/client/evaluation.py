"""Calls that have the evaluation service judge stored corpora, as jobs. The texts stay in the store."""

from collections.abc import Sequence

from phrasemill.client.artifacts import Source
from phrasemill.client.assessment import AssessmentCalls
from phrasemill.client.jobs import JobCalls
from phrasemill.client.scoring import ScoringCalls, in_order
from phrasemill.client.stubs import CorpusEvaluationServiceStub
from phrasemill.core.options import Options, build, resolve
from phrasemill.v1 import corpus_evaluation_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.assessment_pb2 import AssessOptions, AssessResponse
from phrasemill.v1.audit_pb2 import AuditOptions, AuditResponse
from phrasemill.v1.privacy_pb2 import PrivacyOptions
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions, ScoreResponse
from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment
from phrasemill.v1.training_result_pb2 import TrainingResult


class EvaluationCalls(JobCalls, ScoringCalls, AssessmentCalls):
    def score_corpus(
        self, paraphrases: Artifact, test: Artifact, options: Options[ScoreOptions] = None
    ) -> dict[str, Score]:
        """Score the best paraphrase of each row. In `test`, a row is the source and then its references."""
        chosen = resolve(build(ScoreOptions, options))
        return in_order(self._score_corpora([paraphrases], test, chosen).scores, chosen)

    def compare_corpora(
        self, baseline: Artifact, rival: Artifact, test: Artifact, options: Options[ScoreOptions] = None
    ) -> ScoreResponse:
        """Score two systems, with a paired test of the second against the first.

        To compare with copying the source, give `test` as the baseline.
        """
        return self._score_corpora([baseline, rival], test, build(ScoreOptions, options))

    def assess_corpus(
        self,
        generated: Artifact,
        real: Artifact,
        train: Artifact,
        options: Options[AssessOptions] = None,
        *,
        words: Sequence[Source] = (),
    ) -> AssessResponse:
        """`assess` for stored corpora. `words` are files with one word a line."""
        request = pb.AssessCorpusRequest(options=build(AssessOptions, options))
        request.generated, request.real, request.train, *lists = self._for_evaluation(generated, real, train, *words)
        request.words.extend(lists)
        return self.wait("evaluation", self._corpus_evaluation.AssessCorpus(request).job).assessment

    def assess_traffic(
        self, generated: Artifact, real: Artifact, options: Options[AssessOptions] = None
    ) -> TrafficAssessment:
        """Compare two `searches` corpora as traffic. `clean_queries(files, {"searches": True})` makes one of a log."""
        request = pb.AssessTrafficRequest(options=build(AssessOptions, options))
        request.generated, request.real = self._for_evaluation(generated, real)
        return self.wait("evaluation", self._corpus_evaluation.AssessTraffic(request).job).traffic_assessment

    def audit_corpus(
        self,
        released: Artifact,
        members: Artifact,
        held_out: Artifact,
        trained: TrainingResult,
        privacy: Options[PrivacyOptions] = None,
        options: Options[AuditOptions] = None,
    ) -> AuditResponse:
        """`audit` for stored corpora. It tests the queries that are rare under `privacy`."""
        request = pb.AuditCorpusRequest(
            canaries=trained.privacy.canaries,
            privacy=build(PrivacyOptions, privacy),
            options=build(AuditOptions, options),
        )
        request.released, request.members, request.held_out = self._for_evaluation(released, members, held_out)
        return self.wait("evaluation", self._corpus_evaluation.AuditCorpus(request).job).audit

    def _score_corpora(self, systems: Sequence[Artifact], test: Artifact, options: ScoreOptions) -> ScoreResponse:
        test_id, hypotheses, *rivals = self._for_evaluation(test, *systems)
        request = pb.ScoreCorpusRequest(hypotheses=hypotheses, test=test_id, rivals=rivals, options=options)
        return self.wait("evaluation", self._corpus_evaluation.ScoreCorpus(request).job).scoring

    def _for_evaluation(self, *sources: Source) -> list[str]:
        """The sources' ids in the evaluation service's store."""
        self.check_evaluation_store()
        return [self.provide("evaluation", each) for each in sources]

    @property
    def _corpus_evaluation(self) -> CorpusEvaluationServiceStub:
        return self.stub("evaluation", CorpusEvaluationServiceStub)
