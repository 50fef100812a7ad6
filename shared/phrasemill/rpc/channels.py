"""The `Channel` interface that stubs call, and the in-process channel. Every channel raises Phrasemill's own errors."""

import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.message import Message

from phrasemill.core import errors
from phrasemill.rpc.dispatch import Call, Dispatcher

_UNLIMITED = Call()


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
        self._dispatcher, self._close, self._timeout = dispatcher, close, timeout

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        requests = map(_copy, request) if kind.startswith("stream") else [_copy(request)]
        return self._dispatcher.find(path)(requests, _limited_to(self._timeout) if self._timeout else _UNLIMITED)

    def close(self) -> None:
        self._close()


def _copy(request: Message) -> Message:
    """A copy for the dispatcher, which fills in defaults that must not show in the caller's message."""
    copy = type(request)()
    copy.CopyFrom(request)
    return copy


def _limited_to(seconds: float) -> Call:
    deadline = time.monotonic() + seconds

    def in_time() -> bool:
        if time.monotonic() > deadline:
            raise errors.DeadlineExceeded(f"the call took over {seconds:g} seconds; raise the timeout")
        return True

    return Call(in_time)
