"""The RPCs that evaluate stored corpora, as jobs. The engines are imported only when a job runs."""

from phrasemill.core.corpus import GROUPS, QUERIES, SEARCHES
from phrasemill.evaluation import corpora
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import corpus_evaluation_pb2 as pb
from phrasemill.v1.assessment_pb2 import AssessOptions
from phrasemill.v1.privacy_pb2 import PrivacyOptions

# Raise a step's version when it would give other figures for the same request, so that finished jobs are not reused.
SCORE_VERSION = 3
ASSESS_VERSION = 2
AUDIT_VERSION = 1
TRAFFIC_VERSION = 1


class CorpusEvaluationService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["CorpusEvaluationService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def score_corpus(self, request: pb.ScoreCorpusRequest, call: Call) -> pb.ScoreCorpusResponse:
        store, step = self._host.store, "compare" if request.rivals else "score"
        for each in (request.hypotheses, request.test, *request.rivals):
            store.get(each, GROUPS, QUERIES)
        job = self._host.jobs.submit(step, SCORE_VERSION, request, lambda job: corpora.score(request, store, job))
        return pb.ScoreCorpusResponse(job=job)

    def assess_corpus(self, request: pb.AssessCorpusRequest, call: Call) -> pb.AssessCorpusResponse:
        host = self._host
        for each in (request.generated, request.real, request.train):
            host.store.get(each, QUERIES, GROUPS)
        for each in request.words:
            host.store.get(each, "file")
        job = host.jobs.submit("assess", ASSESS_VERSION, request, lambda job: corpora.assess(request, host, job))
        return pb.AssessCorpusResponse(job=job)

    def assess_traffic(self, request: pb.AssessTrafficRequest, call: Call) -> pb.AssessTrafficResponse:
        store, given = self._host.store, request.options
        for each in (request.generated, request.real):
            store.get(each, SEARCHES)
        # The other options do not affect it, so they stay out of the job's key.
        request.options.CopyFrom(AssessOptions(seed=given.seed, head_users=given.head_users or None))
        job = self._host.jobs.submit(
            "assess_traffic", TRAFFIC_VERSION, request, lambda job: corpora.assess_traffic(request, store, job)
        )
        return pb.AssessTrafficResponse(job=job)

    def audit_corpus(self, request: pb.AuditCorpusRequest, call: Call) -> pb.AuditCorpusResponse:
        store, given = self._host.store, request.privacy
        for each in filter(None, [request.released, request.members, request.held_out, request.traffic]):
            store.get(each, QUERIES)
        # The other privacy options do not affect the audit, so they stay out of the job's key and its record.
        request.privacy.CopyFrom(PrivacyOptions(min_users=given.min_users, min_devices=given.min_devices))
        job = self._host.jobs.submit("audit", AUDIT_VERSION, request, lambda job: corpora.audit(request, store, job))
        return pb.AuditCorpusResponse(job=job)
