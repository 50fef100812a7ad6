"""The evaluation service's RPCs. Each part is imported on first use, so that a call pays only for its own."""

from collections.abc import Iterator

from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import evaluation_pb2
from phrasemill.v1.assessment_pb2 import AssessRequest, AssessResponse
from phrasemill.v1.audit_pb2 import AuditRequest, AuditResponse
from phrasemill.v1.review_pb2 import CreateReviewRequest, CreateReviewResponse, TallyReviewRequest, TallyReviewResponse
from phrasemill.v1.scoring_pb2 import ScoreRequest, ScoreResponse, ScoreStreamRequest, ScoreStreamResponse


class EvaluationService(Service):
    descriptor = evaluation_pb2.DESCRIPTOR.services_by_name["EvaluationService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def warm(self) -> None:
        from phrasemill.evaluation.scoring import calls

        calls.warm()

    def score(self, request: ScoreRequest, call: Call) -> ScoreResponse:
        from phrasemill.evaluation.scoring import calls

        return calls.score(request, call)

    def score_stream(self, requests: Iterator[ScoreStreamRequest], call: Call) -> Iterator[ScoreStreamResponse]:
        from phrasemill.evaluation.scoring import calls

        return calls.score_stream(requests, call)

    def assess(self, requests: Iterator[AssessRequest], call: Call) -> AssessResponse:
        from phrasemill.evaluation.assessment import calls

        return calls.assess(requests, self._host, call)

    def audit(self, requests: Iterator[AuditRequest], call: Call) -> AuditResponse:
        from phrasemill.evaluation.audit import calls

        return calls.audit(requests, call)

    def create_review(self, request: CreateReviewRequest, call: Call) -> CreateReviewResponse:
        from phrasemill.evaluation.review import calls

        return calls.create_review(request)

    def tally_review(self, request: TallyReviewRequest, call: Call) -> TallyReviewResponse:
        from phrasemill.evaluation.review import calls

        return calls.tally_review(request)
