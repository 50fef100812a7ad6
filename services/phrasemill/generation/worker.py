"""The driver of a corpus job on a cluster: `python -m phrasemill.generation.worker STORE JOB REQUEST_TYPE PART_ROWS`.

Ray's workers only run the model. Their parts come here in order, and pass through the same code as on one machine, so
the privacy rules, selection and distinctness apply to the whole corpus, whatever the number of workers.
"""

import functools
import itertools
import math
import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from phrasemill.core import gpus, node_cache
from phrasemill.core.workspace import Workspace
from phrasemill.generation import corpora
from phrasemill.generation.model_cache import LoadedModel, ModelCache
from phrasemill.generation.spreading import Request
from phrasemill.rpc.ray_launcher import cluster, data, nodes
from phrasemill.v1.generation_pb2 import GenerateCorpusRequest, ParaphraseCorpusRequest
from phrasemill.v1.jobs_pb2 import Job

_REPORT_SECONDS = 0.5
_SAMPLES_A_QUERY = 3  # A first guess. Workers are stopped when there are enough, and given more parts if not.


def main(workspace: Workspace, request_type: str, part_rows: int) -> None:
    with workspace.reporting_failure(), nodes.connected(cluster=True), ExitStack() as stack:
        gpus.hide()
        gpu = nodes.wait_for(1, cluster.device(), nodes.START_SECONDS, lambda note: workspace.report(note=note))
        workspace.report(note="starting Ray's workers")

        def spread(start: data.Start, parts: Iterable[Any], expected: float) -> Generator[Any, None, None]:
            return stack.enter_context(closing(data.map_parts(start, parts, math.ceil(expected), gpu, workspace)))

        store, reporter = workspace.store, _Reporter(workspace)
        if request_type == GenerateCorpusRequest.DESCRIPTOR.name:
            request = workspace.read("request", GenerateCorpusRequest)
            assert request is not None
            expected = _SAMPLES_A_QUERY * request.options.count / part_rows
            parts = spread(functools.partial(sampling, rows=part_rows), itertools.count(), expected)
            samples = itertools.chain.from_iterable(parts)

            def draw(count: int) -> list[Any]:
                return list(itertools.islice(samples, min(count, part_rows)))

            result = corpora.generate(_model(request, workspace), request, store, reporter, draw)
        else:
            wanted = workspace.read("request", ParaphraseCorpusRequest)
            assert wanted is not None
            results = spread(paraphrasing, corpora.source_parts(wanted, store, part_rows), sys.maxsize)
            result = corpora.publish_paraphrases(results, wanted, store, reporter)
        workspace.write("outcome", Job(generation=result))


def sampling(workspace: Workspace, rows: int) -> Callable[[int], list[Any]]:
    """A worker's function from a part's number to its samples, which follow from that number and the request's seed."""
    from phrasemill.generation import queries

    request = workspace.read("request", GenerateCorpusRequest)
    assert request is not None
    model = _model(request, workspace)

    def sample(part: int) -> list[Any]:
        seed = int(np.random.SeedSequence((request.options.seed, part)).generate_state(1, np.uint64)[0])
        draw, samples = queries.sampler(model, request.options, seed, lambda: None), list[Any]()
        while len(samples) < rows:
            samples += draw(rows - len(samples))
        return samples

    return sample


def paraphrasing(workspace: Workspace) -> Callable[[list[str]], corpora.Paraphrased]:
    """A worker's function from sources to their paraphrases."""
    request = workspace.read("request", ParaphraseCorpusRequest)
    assert request is not None
    model = _model(request, workspace)
    return lambda sources: corpora.paraphrase_part(model, sources, request.options, lambda: None)


def _model(request: Request, workspace: Workspace) -> LoadedModel:
    return ModelCache().get(workspace.store, request.model, request.options)


class _Reporter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._reported = workspace, -math.inf

    def progress(self, done: int, total: int = 0, unit: str = "", note: str = "") -> None:
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._workspace.report(done, total, unit, note)
            self._reported = time.monotonic()

    def check(self) -> None:
        """The service cancels the job by stopping this process."""


if __name__ == "__main__":
    with node_cache.opened(sys.argv[1:3]) as address:
        main(Workspace(*address), sys.argv[3], int(sys.argv[4]))
