"""The RPCs that write traffic. What needs torch is imported on first use."""

from collections.abc import Iterator
from functools import partial

from phrasemill.core import corpus
from phrasemill.generation.model_access import reserve_queries
from phrasemill.generation.service import GenerationService
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import traffic_generation_pb2 as pb
from phrasemill.v1.traffic_pb2 import TrafficResult

VERSION = 1


class TrafficService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["TrafficService"]

    def __init__(self, host: Host, generation: GenerationService) -> None:
        self._host, self._models = host, generation.models

    def generate_traffic(self, request: pb.GenerateTrafficRequest, call: Call) -> Iterator[pb.GenerateTrafficResponse]:
        self._models.keep_to_the_rules(self._models.pin(request), request.options)
        model = self._models.load(request.model, request.options)
        from phrasemill.generation.traffic import calls

        yield from self._models.in_turn(
            calls.responses(model, request, call.check, partial(reserve_queries, call)), call
        )

    def generate_traffic_corpus(
        self, request: pb.GenerateTrafficCorpusRequest, call: Call
    ) -> pb.GenerateTrafficCorpusResponse:
        store = self._host.store
        store.get(self._models.pin(request), "model")
        self._models.keep_to_the_rules(request.model, request.options)
        if request.queries:
            store.get(request.queries, corpus.QUERIES)
        request.traffic.ClearField("files")  # It changes no request, so it stays out of the job's key and its record.

        def work(job: JobContext) -> TrafficResult:
            from phrasemill.generation.traffic import calls

            return calls.write(self._models.load(request.model, request.options), request, store, job)

        return pb.GenerateTrafficCorpusResponse(job=self._host.jobs.submit("traffic", VERSION, request, work))
