"""The cleaning service's RPCs. The engine is imported only when a job runs, so that a repeat returns at once."""

from phrasemill.core.errors import InvalidInput
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import cleaning_pb2 as pb
from phrasemill.v1.cleaning_result_pb2 import CleaningResult

VERSION = 1


class CleaningService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["CleaningService"]

    def __init__(self, host: Host) -> None:
        self._host = host

    def warm(self) -> None:
        import phrasemill.cleaning.pipeline  # noqa: F401

    def clean_queries(self, request: pb.CleanQueriesRequest, call: Call) -> pb.CleanQueriesResponse:
        store = self._host.store
        for artifact in request.inputs:
            store.get(artifact, "file", "queries")

        def work(job: JobContext) -> CleaningResult:
            from phrasemill.cleaning import pipeline

            return pipeline.clean_queries(request, store, job)

        return pb.CleanQueriesResponse(job=self._host.jobs.submit("clean-queries", VERSION, request, work))

    def clean_pairs(self, request: pb.CleanPairsRequest, call: Call) -> pb.CleanPairsResponse:
        store = self._host.store
        for artifact in (*request.inputs, *request.exclude_pairs):
            store.get(artifact, "file", "groups")
        for artifact in request.exclude_texts:
            store.get(artifact, "file", "groups", "queries")
        if request.options.min_words > request.options.max_words:
            raise InvalidInput("min_words is over max_words; lower it", "INVALID_OPTION")

        def work(job: JobContext) -> CleaningResult:
            from phrasemill.cleaning import pipeline

            return pipeline.clean_pairs(request, store, job)

        return pb.CleanPairsResponse(job=self._host.jobs.submit("clean-pairs", VERSION, request, work))
