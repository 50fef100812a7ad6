"""Sends a large corpus job to a Ray cluster, where `worker` runs it in parts."""

import os
from collections.abc import Callable
from typing import NamedTuple

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.rpc import launching
from phrasemill.rpc.jobs import JobContext
from phrasemill.rpc.ray_launcher import cluster
from phrasemill.v1.generation_pb2 import GenerateCorpusRequest, ParaphraseCorpusRequest
from phrasemill.v1.generation_result_pb2 import GenerationResult

Request = GenerateCorpusRequest | ParaphraseCorpusRequest
Work = Callable[[JobContext], GenerationResult]

_ENTRY_POINT = "phrasemill.generation.worker"
_PART_ROWS = 8192


class Placed(NamedTuple):
    work: Work
    key: str = ""
    """For the job's key. Each part has its own seed, and saved parts fit only a job with parts of the same size."""


def place(request: Request, rows: int, store: Store, here: Work) -> Placed:
    """The work of a job of so many rows: on the cluster, if there is one and the job is more than one part."""
    if not (address := cluster.address()) or rows <= (part_rows := _part_rows()):
        return Placed(here)

    def there(job: JobContext) -> GenerationResult:
        workspace = launching.workspace_for(request, store, job)
        arguments = [*workspace.address, request.DESCRIPTOR.name, str(part_rows)]
        launch = cluster.ClusterJob(address, workspace, _ENTRY_POINT, arguments, {})
        return launching.follow(launch, workspace, job).generation

    return Placed(there, f"parts of {part_rows}")


def _part_rows() -> int:
    given = os.environ.get("PHRASEMILL_PART_ROWS") or str(_PART_ROWS)
    if not given.isdecimal() or not 1 <= int(given) <= 1_000_000:
        raise InvalidInput(f"PHRASEMILL_PART_ROWS must be a whole number from 1 to 1,000,000, not {given!r}")
    return int(given)
