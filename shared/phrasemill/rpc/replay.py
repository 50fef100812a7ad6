"""Buffers a stream of requests, so that a streaming call can be retried although its source is read only once."""

import itertools
import threading
from collections.abc import Iterable, Iterator

from phrasemill.core import errors


class Replay:
    """Keeps the first `limit` bytes of a stream. A server that refuses a call reads far less of it than that.

    gRPC reads each attempt on a thread of its own, which may still be inside the source when the next attempt starts.
    """

    def __init__(self, payloads: Iterable[bytes], limit: int) -> None:
        self.failure: errors.PhrasemillError | None = None
        """What the source raised, which gRPC would hide behind an error of its own."""
        self._source, self._limit = iter(payloads), limit
        self._kept: list[bytes] = []
        self._size = self._attempt = 0
        self._lock = threading.Lock()

    def attempt(self) -> Iterator[bytes]:
        """The stream from its start."""
        return self._read(self._attempt)

    def rewind(self) -> bool:
        """End the present attempt, and say whether another is possible."""
        self._attempt += 1
        return self._size <= self._limit

    def _read(self, attempt: int) -> Iterator[bytes]:
        for position in itertools.count():
            with self._lock:
                if attempt != self._attempt:
                    return
                payload = self._kept[position] if position < len(self._kept) else self._take()
            if payload is None:
                return
            yield payload

    def _take(self) -> bytes | None:
        if self.failure:  # The source now looks as if it had ended, and half a stream must not pass for the whole.
            raise self.failure
        if self._size > self._limit:
            self._kept.clear()
        try:
            payload = next(self._source, None)
        except Exception as error:
            self.failure = errors.explain(error)
            raise
        if payload is not None:
            self._kept.append(payload)
            self._size += len(payload)
        return payload
