"""Client calls that sample queries, paraphrase texts and export models."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.client.models import is_hub_name, is_model_name, provide_model
from phrasemill.client.stubs import GenerationServiceStub, TrafficServiceStub
from phrasemill.client.texts import checked
from phrasemill.core.errors import explained_imports
from phrasemill.core.options import Options, build
from phrasemill.v1 import generation_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.generation_result_pb2 import GenerationResult
from phrasemill.v1.jobs_pb2 import Job, Progress
from phrasemill.v1.recipes_pb2 import Traffic
from phrasemill.v1.traffic_generation_pb2 import GenerateTrafficRequest
from phrasemill.v1.traffic_pb2 import TrafficSummary

if TYPE_CHECKING:
    import polars as pl

_PART_TEXTS = 1024


class GenerationCalls(JobCalls):
    def load_model(self, model: Source) -> str:
        """The id of a model's folder in the generation service's store. Use it to spare each call from reading it.

        A name such as `queries@current` stays as it is: the service resolves it at each call.
        """
        return str(model) if is_model_name(model) else provide_model(self, "generation", model)

    def load_paraphraser(self, model: Source) -> str:
        """As `load_model`, which also takes a hub name, or a folder in the format of `transformers`, as it is."""
        if is_model_name(model):
            return str(model)
        found = str(model) if is_hub_name(model) else provide_model(self, "generation", model, pretrained=True)
        if is_hub_name(model) or found.startswith("pretrained-"):
            job = self._generation.ImportModel(pb.ImportModelRequest(model=found)).job
            return self.wait("generation", job).imported.model.id
        return found

    def generate(
        self,
        model: Source,
        count: int | None = None,
        options: Options[pb.QueryOptions] = None,
        *,
        dropped: Counter[str] | None = None,
    ) -> Iterator[str]:
        """Exactly `count` queries, as they are sampled. `dropped` gets the number of samples held back, by reason."""
        chosen = build(pb.QueryOptions, options)
        if count is not None:
            chosen.count = count
        request = pb.GenerateRequest(model=self.load_model(model), options=chosen)
        for part in self._generation.Generate(request):
            if dropped is not None:
                dropped |= Counter(part.dropped)
            yield from part.queries

    def generate_traffic(
        self,
        model: Source,
        traffic: Options[Traffic],
        options: Options[pb.QueryOptions] = None,
        *,
        on_summary: Callable[[TrafficSummary], None] | None = None,
    ) -> Iterator["pl.DataFrame"]:
        """The requests of a load test, as frames of `time`, `user` and `text`, in time order.

        `traffic` has at least `requests`. `on_summary` is told first what they follow, and what was assumed.
        """
        with explained_imports():
            import polars as pl

        plan, done = build(Traffic, traffic), 0
        plan.ClearField("files")
        request = GenerateTrafficRequest(
            model=self.load_model(model), options=build(pb.QueryOptions, options), traffic=plan
        )
        for part in self.stub("generation", TrafficServiceStub).GenerateTraffic(request):
            if on_summary and part.HasField("summary"):
                on_summary(part.summary)
            done += len(part.queries)
            progress = Progress(done=done, total=plan.requests, unit="requests", note=f"{part.made:,} queries made")
            self.on_progress(Job(id="traffic", step="traffic", progress=progress))
            if part.queries:
                columns = {"time": list(part.times), "user": list(part.users), "text": list(part.queries)}
                yield pl.DataFrame(columns).cast({"time": pl.Datetime("ms")})

    def paraphrase(
        self, model: Source, texts: Iterable[str], options: Options[pb.ParaphraseOptions] = None
    ) -> list[list[str]]:
        """The paraphrases of each text, best first. A blank text has none, as has one with no faithful candidate."""
        return [list(each.texts) for each in self.paraphrase_with_reasons(model, texts, options)]

    def paraphrase_with_reasons(
        self, model: Source, texts: Iterable[str], options: Options[pb.ParaphraseOptions] = None
    ) -> list[pb.Paraphrases]:
        """As `paraphrase`, with the reason why a text got none."""
        model_id, chosen = self.load_paraphraser(model), build(pb.ParaphraseOptions, options)
        remaining = iter(checked("texts", texts))
        results: list[pb.Paraphrases] = []
        while part := list(itertools.islice(remaining, _PART_TEXTS)):
            request = pb.ParaphraseRequest(model=model_id, texts=part, options=chosen, first_line=len(results) + 1)
            response = self._generation.Paraphrase(request)
            model_id = response.model or model_id  # A name may move between two parts.
            results += response.results
            self.on_progress(Job(step="paraphrase", progress=Progress(done=len(results), unit="texts")))
        return results

    def generate_corpus(self, model: Source, options: Options[pb.QueryOptions] = None) -> GenerationResult:
        """Sample queries into a corpus, as a job."""
        request = pb.GenerateCorpusRequest(model=self.load_model(model), options=build(pb.QueryOptions, options))
        return self.wait("generation", self._generation.GenerateCorpus(request).job).generation

    def paraphrase_corpus(
        self, model: Source, corpus: Source, options: Options[pb.ParaphraseOptions] = None
    ) -> GenerationResult:
        """Paraphrase the first text of each row of a corpus, as a job."""
        request = pb.ParaphraseCorpusRequest(
            model=self.load_paraphraser(model),
            corpus=self.provide("generation", corpus),
            options=build(pb.ParaphraseOptions, options),
        )
        return self.wait("generation", self._generation.ParaphraseCorpus(request).job).generation

    def export(self, model: Source, options: Options[pb.ExportOptions] = None) -> Artifact:
        """The model in the format of `transformers` or CTranslate2, for `download`."""
        request = pb.ExportModelRequest(model=self.load_model(model), options=build(pb.ExportOptions, options))
        return self.wait("generation", self._generation.ExportModel(request).job).export.files

    @property
    def _generation(self) -> GenerationServiceStub:
        return self.stub("generation", GenerationServiceStub)
