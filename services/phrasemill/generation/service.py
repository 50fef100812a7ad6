"""The generation service's RPCs. What needs torch is imported on first use."""

from collections import Counter
from collections.abc import Iterator

from phrasemill.core.errors import InvalidInput
from phrasemill.generation import corpora, paraphrases, spreading
from phrasemill.generation.hub_models import HubModel
from phrasemill.generation.model_access import ModelAccess, reserve_queries
from phrasemill.rpc.dispatch import Call, Service
from phrasemill.rpc.host import Host
from phrasemill.v1 import generation_pb2 as pb

VERSION = 4
PARAPHRASE_VERSION = 5
IMPORT_VERSION = 1
MAX_TEXTS = 10_000


class GenerationService(Service):
    descriptor = pb.DESCRIPTOR.services_by_name["GenerationService"]

    def __init__(self, host: Host) -> None:
        self._host = host
        self.models = ModelAccess(host)

    def warm(self) -> None:
        from phrasemill.generation import int8_backend, queries  # noqa: F401

    def generate(self, request: pb.GenerateRequest, call: Call) -> Iterator[pb.GenerateResponse]:
        self.models.keep_to_the_rules(self.models.pin(request), request.options)
        reserve_queries(call, request.options.count if request.options.distinct else 0)
        model = self.models.load(request.model, request.options)
        from phrasemill.generation import queries

        dropped: Counter[str] = Counter()
        batches = queries.generate(model, request.options, dropped, call.check)
        for batch in self.models.in_turn(batches, call):
            if batch:
                yield pb.GenerateResponse(queries=batch, dropped=dropped, model=request.model)

    def paraphrase(self, request: pb.ParaphraseRequest, call: Call) -> pb.ParaphraseResponse:
        if len(request.texts) > MAX_TEXTS:
            raise InvalidInput(f"a call takes at most {MAX_TEXTS:,} texts; send them in parts", "TOO_MANY_TEXTS")
        model = self.models.load(self.models.pin(request), request.options)
        results = paraphrases.paraphrase(model, request.texts, request.options, request.first_line, call.check)
        return pb.ParaphraseResponse(results=results, model=request.model)

    def generate_corpus(self, request: pb.GenerateCorpusRequest, call: Call) -> pb.GenerateCorpusResponse:
        store = self._host.store
        store.get(self.models.pin(request), "model")
        self.models.keep_to_the_rules(request.model, request.options)
        work, key = spreading.place(
            request,
            request.options.count,
            store,
            lambda job: corpora.generate(self.models.load(request.model, request.options), request, store, job),
        )
        job = self._host.jobs.submit("generate", VERSION, request, work, key=key)
        return pb.GenerateCorpusResponse(job=job)

    def paraphrase_corpus(self, request: pb.ParaphraseCorpusRequest, call: Call) -> pb.ParaphraseCorpusResponse:
        store = self._host.store
        store.get(self.models.pin(request), "model")
        work, key = spreading.place(
            request,
            corpora.source_count(request, store),
            store,
            lambda job: corpora.paraphrase(self.models.load(request.model, request.options), request, store, job),
        )
        job = self._host.jobs.submit("paraphrase", PARAPHRASE_VERSION, request, work, key=key)
        return pb.ParaphraseCorpusResponse(job=job)

    def export_model(self, request: pb.ExportModelRequest, call: Call) -> pb.ExportModelResponse:
        store = self._host.store
        store.get(self.models.pin(request), "model")
        job = self._host.jobs.submit("export", VERSION, request, lambda _: corpora.export(request, store))
        return pb.ExportModelResponse(job=job)

    def import_model(self, request: pb.ImportModelRequest, call: Call) -> pb.ImportModelResponse:
        model = HubModel(self._host.store, request.model)
        job = self._host.jobs.submit("import", IMPORT_VERSION, request, lambda _: model.publish(), key=model.base)
        return pb.ImportModelResponse(job=job)
