"""A gRPC server over a dispatcher, with health and reflection."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NoReturn

import grpc
from google.protobuf import any_pb2
from google.protobuf.message import DecodeError, Message
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2
from grpc_status import rpc_status

from phrasemill.core.errors import Cancelled, CannotProceed, InvalidInput, PhrasemillError
from phrasemill.rpc.dispatch import Method
from phrasemill.rpc.load import LIMITS
from phrasemill.rpc.middleware import AdmittedCall, Middleware, request_id
from phrasemill.rpc.remote import CONNECTION_SETTINGS

# Well over what the middleware admits, so that a health check never waits for a thread.
_THREADS = LIMITS["streams"] + LIMITS["probes"] + 256
_SETTINGS = [
    *CONNECTION_SETTINGS,
    ("grpc.so_reuseport", 0),  # Or a second server would share the port in silence.
    ("grpc.compression_enabled_algorithms_bitset", 1),  # None: gRPC checks a message's size only after inflating it.
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    ("grpc.max_connection_age_ms", 600_000),  # Callers then look the name up again, and find new replicas.
]


class Server:
    """Binds at once and answers health checks with NOT_SERVING until `ready`."""

    def __init__(self, middleware: Middleware, host: str, port: int, tls: tuple[bytes, bytes] | None = None) -> None:
        """`tls` is the private key and the certificate chain, as PEM."""
        self._server = grpc.server(ThreadPoolExecutor(_THREADS), options=_SETTINGS, maximum_concurrent_rpcs=_THREADS)
        self._names = [service.descriptor.full_name for service in middleware.dispatcher.services]
        for name in self._names:
            handlers = {
                path.rpartition("/")[2]: _handler(method, middleware)
                for path, method in middleware.dispatcher.methods.items()
                if method.service == name
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
        self._health = health.HealthServicer()
        self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        self._add_probes(middleware)
        host = f"[{host.strip('[]')}]" if ":" in host else host
        try:
            if tls:
                port = self._server.add_secure_port(f"{host}:{port}", grpc.ssl_server_credentials([tls]))
            else:
                port = self._server.add_insecure_port(f"{host}:{port}")
        except RuntimeError:
            raise CannotProceed(f"cannot listen on {host}:{port}; is it in use? Choose another with --port") from None
        self.address = f"{host}:{port}"
        self._server.start()

    def ready(self) -> None:
        self._set_health(health_pb2.HealthCheckResponse.SERVING)

    def stop(self, grace: float) -> threading.Event:
        """Refuse new calls, and give those under way `grace` seconds. The event is set when none is left."""
        self._health.enter_graceful_shutdown()
        return self._server.stop(grace)

    def _add_probes(self, middleware: Middleware) -> None:
        """Add health checks and reflection, under the load limits, so that idle streams cannot take every thread."""
        mirror = reflection.ReflectionServicer([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME])

        def check(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterable[Message]:
            return (self._health.Check(request, context) for request in islice(requests, 1))

        def watch(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterable[Message]:
            return (status for request in islice(requests, 1) for status in self._health.Watch(request, context))

        for service, request_type, methods in (
            (health.SERVICE_NAME, health_pb2.HealthCheckRequest, {"Check": check, "Watch": watch}),
            (
                reflection.SERVICE_NAME,
                reflection_pb2.ServerReflectionRequest,
                {"ServerReflectionInfo": mirror.ServerReflectionInfo},
            ),
        ):
            handlers = {name: _probe_handler(answer, request_type, middleware) for name, answer in methods.items()}
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    def _set_health(self, status: Any) -> None:
        for name in ("", *self._names):
            self._health.set(name, status)


def _probe_handler(
    answer: Callable[..., Iterable[Message]], request_type: type[Message], middleware: Middleware
) -> "grpc.RpcMethodHandler[Any, Any]":
    def stream(requests: Iterator[Message], context: grpc.ServicerContext) -> Iterator[bytes]:
        with middleware.admit_probe(context.cancel):
            yield from (response.SerializeToString() for response in answer(requests, context))

    return grpc.stream_stream_rpc_method_handler(stream, request_type.FromString)


def _handler(method: Method, middleware: Middleware) -> "grpc.RpcMethodHandler[Any, Any]":
    def parse(payloads: Iterator[bytes], admitted: AdmittedCall) -> Iterator[Message]:
        try:
            while True:
                with admitted.claim.waiting():
                    payload = next(payloads, None)
                if payload is None:
                    return
                admitted.starts_work()
                admitted.holds(len(payload))
                yield method.request_type.FromString(payload)
        except DecodeError:
            raise InvalidInput(f"the request is not a valid {method.request_type.__name__}") from None
        except grpc.RpcError:
            raise Cancelled("the caller cancelled, or sent a message over the size limit") from None

    def stream(payloads: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        headers = dict(context.invocation_metadata())
        context.set_trailing_metadata((("x-request-id", name := request_id(headers)),))
        try:
            with middleware.admit(method, headers, name, context.cancel) as admitted:
                for response in method(parse(payloads, admitted), admitted.call(context.is_active)):
                    payload = admitted.sends(response).SerializeToString()
                    with admitted.claim.waiting():
                        yield payload
        except PhrasemillError as error:
            _abort(context, error, name)

    def unary(payloads: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        (response,) = stream(payloads, context)
        return response

    # On the wire, one request is a stream of one. As a stream, it is not read before its caller is admitted.
    if method.server_streaming:
        return grpc.stream_stream_rpc_method_handler(stream)
    return grpc.stream_unary_rpc_method_handler(unary)


def _abort(context: grpc.ServicerContext, error: PhrasemillError, request_id: str) -> NoReturn:
    detail = any_pb2.Any()
    detail.Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="phrasemill"))
    # The message travels in headers, whose size is limited.
    message = str(error).encode(errors="replace")[:1000].decode(errors="ignore")
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=message, details=[detail])
    context.set_trailing_metadata((("x-request-id", request_id), *rpc_status.to_status(status).trailing_metadata))
    context.abort(grpc.StatusCode[error.code], message)
