"""Client calls that clean query logs and paraphrase pairs into corpora."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.client.artifacts import Source
from phrasemill.client.jobs import JobCalls
from phrasemill.client.stubs import CleaningServiceStub
from phrasemill.core.errors import explained_file_errors
from phrasemill.core.options import Options, build
from phrasemill.v1 import cleaning_pb2 as pb
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.jobs_pb2 import JOB_STATE_SUCCEEDED

if TYPE_CHECKING:
    from phrasemill.client.working_copies import WorkingCopies


class CleaningCalls(JobCalls):
    @explained_file_errors()
    def clean_queries(
        self,
        inputs: Iterable[Source],
        options: Options[pb.QueryCleaningOptions] = None,
        *,
        copies: "WorkingCopies | None" = None,
    ) -> CleaningResult:
        """Turn query logs into a corpus. The store keeps no copy of a file that is named by its path.

        With `copies`, the corpora are among those working copies, as a run's are, and go after a few more runs.
        """
        from phrasemill.client import working_copies

        request = pb.CleanQueriesRequest(options=build(pb.QueryCleaningOptions, options))
        with nullcontext(copies) if copies else working_copies.WorkingCopies(self) as holder:
            request.inputs.extend(self._ids(map(holder.log, _listed(inputs))))
            job = self.wait("cleaning", accepted := holder.start_job("cleaning", request))
            if copies:
                copies.add_result(request, job, is_reused=accepted.state == JOB_STATE_SUCCEEDED)
            else:
                working_copies.keep(job)
        return job.cleaning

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
        return [self.provide("cleaning", source) for source in _listed(sources)]


def _listed(sources: Iterable[Source]) -> Iterable[Source]:
    return [sources] if isinstance(sources, str | Path | Artifact) else sources
