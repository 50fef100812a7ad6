"""The generation service's RPCs. What needs torch is imported on first use."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput, PermissionDenied
from phrasemill.core.names import Names
from phrasemill.generation import corpora, paraphrases, spreading
from phrasemill.generation.hub_models import HubModel
from phrasemill.generation.model_cache import LoadedModel, ModelCache
from phrasemill.nn import card as cards
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.rpc.jobs import JobContext
from phrasemill.v1 import generation_pb2 as pb
from phrasemill.v1.traffic_pb2 import TrafficResult

T = TypeVar("T")
VERSION = 4
PARAPHRASE_VERSION = 5
IMPORT_VERSION = 1
MAX_TEXTS = 10_000
SAMPLERS = 2
"""How many batches of queries a server samples at once, for all calls to `Generate`."""
_FEW_QUERIES = 10_000  # A smaller request is never refused for the sake of large ones.
_CHECK_SECONDS = 0.1


class GenerationService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["GenerationService"]

    def __init__(self, host: Host) -> None:
        self._host = host
        self._models = ModelCache()
        self._samplers = ThreadPoolExecutor(SAMPLERS, "sampler")

    def warm(self) -> None:
        from phrasemill.generation import int8_backend, queries  # noqa: F401

    def generate(self, request: pb.GenerateRequest, call: Call) -> Iterator[pb.GenerateResponse]:
        self._keep_to_the_rules(self._pin(request), request.options)
        _reserve(call, request.options.count if request.options.distinct else 0)
        model = self._load(request.model, request.options)
        from phrasemill.generation import queries

        dropped: Counter[str] = Counter()
        batches = queries.generate(model, request.options, dropped, call.check)
        for batch in self._in_turn(batches, call) if self._host.served else batches:
            yield pb.GenerateResponse(queries=batch, dropped=dropped, model=request.model)

    def generate_traffic(self, request: pb.GenerateTrafficRequest, call: Call) -> Iterator[pb.GenerateTrafficResponse]:
        self._keep_to_the_rules(self._pin(request), request.options)
        model = self._load(request.model, request.options)
        from phrasemill.generation.traffic import calls

        responses = calls.responses(model, request, call.check, partial(_reserve, call))
        yield from self._in_turn(responses, call) if self._host.served else responses

    def paraphrase(self, request: pb.ParaphraseRequest, call: Call) -> pb.ParaphraseResponse:
        if len(request.texts) > MAX_TEXTS:
            raise InvalidInput(f"a call takes at most {MAX_TEXTS:,} texts; send them in parts", "TOO_MANY_TEXTS")
        model = self._load(self._pin(request), request.options)
        results = paraphrases.paraphrase(model, request.texts, request.options, request.first_line, call.check)
        return pb.ParaphraseResponse(results=results, model=request.model)

    def generate_corpus(self, request: pb.GenerateCorpusRequest, call: Call) -> pb.GenerateCorpusResponse:
        store = self._host.store
        store.get(self._pin(request), "model")
        self._keep_to_the_rules(request.model, request.options)
        work, key = spreading.place(
            request,
            request.options.count,
            store,
            lambda job: corpora.generate(self._load(request.model, request.options), request, store, job),
        )
        job = self._host.jobs.submit("generate", VERSION, request, work, key=key)
        return pb.GenerateCorpusResponse(job=job)

    def generate_traffic_corpus(
        self, request: pb.GenerateTrafficCorpusRequest, call: Call
    ) -> pb.GenerateTrafficCorpusResponse:
        store = self._host.store
        store.get(self._pin(request), "model")
        self._keep_to_the_rules(request.model, request.options)
        if request.queries:
            store.get(request.queries, corpus.QUERIES)
        request.traffic.ClearField("files")  # It may hold a secret, which the job's record must not.

        def work(job: JobContext) -> TrafficResult:
            from phrasemill.generation.traffic import calls

            return calls.write(self._load(request.model, request.options), request, store, job)

        return pb.GenerateTrafficCorpusResponse(job=self._host.jobs.submit("traffic", VERSION, request, work))

    def paraphrase_corpus(self, request: pb.ParaphraseCorpusRequest, call: Call) -> pb.ParaphraseCorpusResponse:
        store = self._host.store
        store.get(self._pin(request), "model")
        work, key = spreading.place(
            request,
            store.get(request.corpus, *cards.TASKS).counts["rows"],
            store,
            lambda job: corpora.paraphrase(self._load(request.model, request.options), request, store, job),
        )
        job = self._host.jobs.submit("paraphrase", PARAPHRASE_VERSION, request, work, key=key)
        return pb.ParaphraseCorpusResponse(job=job)

    def export_model(self, request: pb.ExportModelRequest, call: Call) -> pb.ExportModelResponse:
        store = self._host.store
        store.get(self._pin(request), "model")
        job = self._host.jobs.submit("export", VERSION, request, lambda _: corpora.export(request, store))
        return pb.ExportModelResponse(job=job)

    def import_model(self, request: pb.ImportModelRequest, call: Call) -> pb.ImportModelResponse:
        model = HubModel(self._host.store, request.model)
        job = self._host.jobs.submit("import", IMPORT_VERSION, request, lambda _: model.publish(), key=model.base)
        return pb.ImportModelResponse(job=job)

    def _in_turn(self, batches: Iterator[T], call: Call) -> Iterator[T]:
        """Calls take turns by the batch, so memory does not grow with their number, and none waits for another to end.

        A semaphore would not do: every thread that has run a model keeps its own heap and its own compute threads.
        """
        while True:
            turn = self._samplers.submit(next, batches, None)
            try:
                while not wait([turn], _CHECK_SECONDS).done:
                    call.check()
            finally:
                turn.cancel()
            if (batch := turn.result()) is None:
                return
            yield batch

    def _pin(self, request: Any) -> str:
        """Put the id in place of a name, so that a call keeps one model and a job is keyed by content."""
        request.model = model = Names(self._host.store).resolve(request.model)
        return model

    def _keep_to_the_rules(self, model: str, options: pb.QueryOptions) -> None:
        """Refuse a server's callers unfiltered samples of a private model, as their token does not open its weights."""
        if not (options.public and self._host.served):
            return
        if cards.privacy_of(cards.read(self._host.store.folder(model, "model"))) == cards.RULES:
            message = "a server keeps the privacy rules on; if the log is public, train its model with --public"
            raise PermissionDenied(message, "PRIVATE_MODEL")

    def _load(self, model: str, options: pb.QueryOptions | pb.ParaphraseOptions) -> LoadedModel:
        return self._models.get(self._host.store, model, options)


def _reserve(call: Call, queries: int) -> None:
    if queries > _FEW_QUERIES:
        call.reserve("queries", queries)
