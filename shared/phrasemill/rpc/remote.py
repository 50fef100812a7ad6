"""The channel to a server, over gRPC."""

import math
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message

from phrasemill.core import errors
from phrasemill.rpc import auth
from phrasemill.rpc.channels import Channel
from phrasemill.rpc.load import stalled_error
from phrasemill.rpc.replay import Replay

MAX_MESSAGE_BYTES = 64 * 2**20
CONNECTION_SETTINGS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", -1),
    ("grpc.keepalive_time_ms", 60_000),  # A peer that vanished without a word is noticed.
    ("grpc.http2.max_pings_without_data", 0),
]
_WORTH_RETRYING = ("UNREACHABLE", "NOT_READY", "QUEUE_FULL", "JOB_STOPPING")


class RemoteChannel(Channel):
    """Speaks TLS unless the address is loopback or starts with `http://`; `https://` asks for it on loopback too.

    A call that has had no response is tried again, for `retry_seconds`, while the server is starting or full, or gone
    after it has once answered. An address that never answered fails at once, since it is more likely wrong.
    """

    def __init__(
        self,
        name: str,
        address: str,
        token: str | None = None,
        ca_file: str | None = None,
        timeout: float | None = None,
        retry_seconds: float = 0,
    ) -> None:
        scheme, _, target = address.rpartition("://")
        host, _, port = target.rstrip("/").rpartition(":")
        if scheme not in ("", "http", "https") or not host or not port.isdecimal():
            raise errors.InvalidInput(f"the {name} service's address must be HOST:PORT, not {address!r}")
        local = auth.is_loopback(host)
        settings = [
            *CONNECTION_SETTINGS,
            ("grpc.lb_policy_name", "pick_first" if local else "round_robin"),  # Over all replicas behind a name.
            ("grpc.initial_reconnect_backoff_ms", 200),
            ("grpc.enable_http_proxy", int(not local)),
            ("grpc.max_reconnect_backoff_ms", 2000),
        ]
        if scheme == "http" or (local and not scheme):
            self._channel = grpc.insecure_channel(f"{host}:{port}", settings)
        else:
            roots = Path(ca_file).read_bytes() if ca_file else None
            self._channel = grpc.secure_channel(f"{host}:{port}", grpc.ssl_channel_credentials(roots), settings)
        token = token or (auth.owner_token() if local else None)
        self._metadata = (("authorization", f"Bearer {auth.checked_token(token, 'the token')}"),) if token else ()
        self._timeout, self._retry_seconds, self._has_answered = timeout, retry_seconds, False
        self._description = f"the {name} service at {address}"

    def call(self, kind: str, path: str, request: Any, **codecs: Any) -> Iterator[Message]:
        start, pause = time.monotonic(), 0.05
        may_repeat, patience = True, min(self._retry_seconds, self._timeout or math.inf)
        replay = None
        if kind.startswith("stream"):
            replay = Replay(map(codecs.pop("request_serializer"), request), MAX_MESSAGE_BYTES)
        while True:
            try:
                timeout = self._timeout and self._timeout - (time.monotonic() - start)
                for response in self._attempt(kind, path, replay.attempt() if replay else request, timeout, codecs):
                    may_repeat, self._has_answered = False, True
                    yield response
                return
            except errors.PhrasemillError as error:
                if replay and replay.failure:
                    raise replay.failure from None
                self._has_answered |= error.reason != "UNREACHABLE"
                is_retryable = may_repeat and self._has_answered and error.reason in _WORTH_RETRYING
                is_out_of_time = time.monotonic() + pause > start + patience
                if not is_retryable or is_out_of_time or (replay and not replay.rewind()):
                    raise
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 1)

    def _attempt(self, kind: str, path: str, request: Any, timeout: float | None, codecs: Any) -> Iterator[Message]:
        try:
            result = getattr(self._channel, kind)(path, **codecs)(request, timeout, self._metadata)
            if kind.endswith("unary"):
                yield result
                return
            try:
                yield from result
            finally:
                result.cancel()
        except grpc.RpcError as error:
            raise self._translate(error) from None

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
                f"cannot reach {self._description} ({cause}); start it with `phrasemill serve`, or correct the address",
                "UNREACHABLE",
            )
        if code == "RESOURCE_EXHAUSTED":  # gRPC itself refused.
            reason = "MESSAGE_TOO_LARGE" if "larger than max" in (error.details() or "") else "QUEUE_FULL"
            return errors.Exhausted(f"{self._description}: {error.details()}", reason)
        if code == "CANCELLED" and error.details() == "CANCELLED":  # Which only the server's hanging up gives.
            return stalled_error()
        return errors.from_code(code, f"{self._description}: {error.details()}")
