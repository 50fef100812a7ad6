"""Channels for the generated stubs. In-process or remote, they raise Phrasemill's own errors."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message

from phrasemill.core import errors, options
from phrasemill.rpc import auth
from phrasemill.rpc.dispatch import Call, Dispatcher

MAX_MESSAGE_BYTES = 64 * 2**20
MESSAGE_LIMITS = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), ("grpc.max_send_message_length", -1)]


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
    def __init__(self, dispatcher: Dispatcher, close: Callable[[], None]) -> None:
        self._dispatcher = dispatcher
        self._close = close

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        requests = request if kind.startswith("stream") else [request]
        # The dispatcher fills in defaults, which must not show in the caller's message.
        return self._dispatcher.find(path)((options.build(type(each), each) for each in requests), Call())

    def close(self) -> None:
        self._close()


class RemoteChannel(Channel):
    """Speaks TLS unless the address is loopback or starts with `http://`; `https://` asks for it on loopback too."""

    def __init__(
        self,
        name: str,
        address: str,
        token: str | None = None,
        ca_file: str | None = None,
        timeout: float | None = None,
    ) -> None:
        scheme, _, target = address.rpartition("://")
        host, _, port = target.rstrip("/").rpartition(":")
        if scheme not in ("", "http", "https") or not host or not port.isdecimal():
            raise errors.InvalidInput(f"the {name} service's address must be HOST:PORT, not {address!r}")
        local = auth.is_loopback(host)
        settings = [
            *MESSAGE_LIMITS,
            ("grpc.enable_http_proxy", int(not local)),
            ("grpc.max_reconnect_backoff_ms", 2000),
        ]
        if scheme == "http" or (local and not scheme):
            self._channel = grpc.insecure_channel(f"{host}:{port}", settings)
        else:
            roots = Path(ca_file).read_bytes() if ca_file else None
            self._channel = grpc.secure_channel(f"{host}:{port}", grpc.ssl_channel_credentials(roots), settings)
        token = token or (auth.owner_token() if local else None)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._timeout = timeout
        self._description = f"the {name} service at {address}"

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        failures: list[Exception] = []
        if kind.startswith("stream"):
            request = _recording(request, failures)
        try:
            result = getattr(self._channel, kind)(path, **codecs)(request, self._timeout, self._metadata)
            if kind.endswith("unary"):
                yield result
                return
            try:
                yield from result
            finally:
                result.cancel()
        except grpc.RpcError as error:
            raise failures[0] if failures else self._translate(error) from None

    def close(self) -> None:
        self._channel.close()

    def _translate(self, error: grpc.RpcError) -> errors.PhrasemillError:
        from google.rpc import error_details_pb2
        from grpc_status import rpc_status

        code = error.code().name
        info = error_details_pb2.ErrorInfo()
        if (status := rpc_status.from_call(error)) and any(detail.Unpack(info) for detail in status.details):
            return errors.from_code(code, status.message, info.reason)
        if code == "UNAVAILABLE":
            cause = (error.details() or "").rpartition(": ")[2]
            return errors.Unavailable(
                f"cannot reach {self._description} ({cause}); start it with `phrasemill serve`, or correct the address"
            )
        return errors.from_code(code, f"{self._description}: {error.details()}")


def _recording(requests: Iterable[Message], failures: list[Exception]) -> Iterator[Message]:
    """gRPC hides an error in a request stream behind its own, so keep the real one for the caller."""
    try:
        yield from requests
    except Exception as error:
        failures.append(errors.explain(error))
        raise
