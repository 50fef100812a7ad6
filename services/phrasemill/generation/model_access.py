"""How a generation server's calls get at its models: by a pinned id, within the privacy rules, and in turns."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from phrasemill.core.errors import PermissionDenied
from phrasemill.core.names import Names
from phrasemill.generation.model_cache import LoadedModel, ModelCache
from phrasemill.nn import card as cards
from phrasemill.rpc.dispatch import Call
from phrasemill.rpc.host import Host
from phrasemill.v1 import generation_pb2 as pb

T = TypeVar("T")
SAMPLERS = 2
"""How many batches of queries a server samples at once, for all calls to `Generate` and `GenerateTraffic`."""
_FEW_QUERIES = 10_000  # A smaller request is never refused for the sake of large ones.
_CHECK_SECONDS = 0.1


class ModelAccess:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._models = ModelCache()
        self._samplers = ThreadPoolExecutor(SAMPLERS, "sampler")

    def in_turn(self, batches: Iterator[T], call: Call) -> Iterator[T]:
        """Calls take turns by the batch, so memory does not grow with their number, and none waits for another to end.

        A semaphore would not do: every thread that has run a model keeps its own heap and its own compute threads.
        """
        if not self._host.served:
            yield from batches
            return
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

    def pin(self, request: Any) -> str:
        """Put the id in place of a name, so that a call keeps one model and a job is keyed by content."""
        request.model = model = Names(self._host.store).resolve(request.model)
        return model

    def keep_to_the_rules(self, model: str, options: pb.QueryOptions) -> None:
        """Refuse a server's callers unfiltered samples of a private model, as their token does not open its weights."""
        if not (options.public and self._host.served):
            return
        if cards.privacy_of(cards.read(self._host.store.folder(model, "model"))) == cards.RULES:
            message = "a server keeps the privacy rules on; if the log is public, train its model with --public"
            raise PermissionDenied(message, "PRIVATE_MODEL")

    def load(self, model: str, options: pb.QueryOptions | pb.ParaphraseOptions) -> LoadedModel:
        return self._models.get(self._host.store, model, options)


def reserve_queries(call: Call, queries: int) -> None:
    """Count the queries that a call must remember against the server's limit, which may refuse it."""
    if queries > _FEW_QUERIES:
        call.reserve("queries", queries)
