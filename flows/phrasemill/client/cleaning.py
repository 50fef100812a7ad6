"""Client calls that clean query logs and paraphrase pairs into corpora."""

from collections.abc import Iterable
from pathlib import Path

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.client.stubs import CleaningServiceStub
from phrasemill.core.options import Options, build
from phrasemill.v1 import cleaning_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_result_pb2 import CleaningResult


class CleaningCalls(JobCalls):
    def clean_queries(
        self, inputs: Iterable[Source], options: Options[pb.QueryCleaningOptions] = None
    ) -> CleaningResult:
        """Turn query logs into a corpus."""
        request = pb.CleanQueriesRequest(options=build(pb.QueryCleaningOptions, options), inputs=self._ids(inputs))
        return self.wait("cleaning", self.stub("cleaning", CleaningServiceStub).CleanQueries(request).job).cleaning

    def clean_pairs(
        self,
        inputs: Iterable[Source],
        options: Options[pb.PairCleaningOptions] = None,
        *,
        exclude_pairs: Iterable[Source] = (),
        exclude_texts: Iterable[Source] = (),
    ) -> CleaningResult:
        """Turn files of paraphrases into a corpus of groups, without the pairs or sentences of other corpora."""
        request = pb.CleanPairsRequest(
            options=build(pb.PairCleaningOptions, options),
            inputs=self._ids(inputs),
            exclude_pairs=self._ids(exclude_pairs),
            exclude_texts=self._ids(exclude_texts),
        )
        return self.wait("cleaning", self.stub("cleaning", CleaningServiceStub).CleanPairs(request).job).cleaning

    def _ids(self, sources: Iterable[Source]) -> list[str]:
        sources = [sources] if isinstance(sources, str | Path | Artifact) else sources
        return [self.provide("cleaning", source) for source in sources]
