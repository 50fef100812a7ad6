"""What a channel is, and the one to a service in this process. Every channel raises Phrasemill's own errors."""

import functools
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.message import Message

from phrasemill.core import errors, options
from phrasemill.rpc.dispatch import Call, Dispatcher


class Channel(ABC):
    """The part of `grpc.Channel` that stubs use."""

    @abstractmethod
    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        """Send one request, or an iterable of them if `kind` starts with `stream`, and yield the responses."""

    @abstractmethod
    def close(self) -> None: ...

    def _callable(self, kind: str, path: str, **codecs: Any) -> Callable[[Any], Any]:
        def invoke(request: Any) -> Any:
            responses = self.call(kind, path, request, **codecs)
            if kind.endswith("stream"):
                return responses
            (response,) = responses
            return response

        return invoke

    unary_unary = functools.partialmethod(_callable, "unary_unary")
    unary_stream = functools.partialmethod(_callable, "unary_stream")
    stream_unary = functools.partialmethod(_callable, "stream_unary")
    stream_stream = functools.partialmethod(_callable, "stream_stream")


class LocalChannel(Channel):
    def __init__(self, dispatcher: Dispatcher, close: Callable[[], None], timeout: float | None = None) -> None:
        self._dispatcher, self._close, self._timeout = dispatcher, close, timeout or math.inf

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        requests = request if kind.startswith("stream") else [request]
        # The dispatcher fills in defaults, which must not show in the caller's message.
        copies = (options.build(type(each), each) for each in requests)
        deadline = time.monotonic() + self._timeout

        def in_time() -> bool:
            if time.monotonic() > deadline:
                raise errors.DeadlineExceeded(f"the call took over {self._timeout:g} seconds; raise the timeout")
            return True

        return self._dispatcher.find(path)(copies, Call(in_time))

    def close(self) -> None:
        self._close()
