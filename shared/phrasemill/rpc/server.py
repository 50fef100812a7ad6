"""A gRPC server over a dispatcher, with health and reflection."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc
from google.protobuf import any_pb2
from google.protobuf.message import DecodeError, Message
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from grpc_status import rpc_status

from phrasemill.core.errors import Cancelled, CannotProceed, InvalidInput, PhrasemillError
from phrasemill.rpc.auth import Access
from phrasemill.rpc.channels import MESSAGE_LIMITS
from phrasemill.rpc.dispatch import Call, Dispatcher, Method

CALL_THREADS = 32
MAX_CALLS = 512
_JOB_SERVICE = "phrasemill.v1.JobService"


class Server:
    """Binds at once and answers health checks with NOT_SERVING until `ready`."""

    def __init__(
        self, dispatcher: Dispatcher, host: str, port: int, access: Access, tls: tuple[bytes, bytes] | None = None
    ) -> None:
        """`tls` is the private key and the certificate chain, as PEM."""
        # Handlers run on pools of their own, so that this one is always free for health checks and reflection.
        self._server = grpc.server(
            ThreadPoolExecutor(8),
            options=[*MESSAGE_LIMITS, ("grpc.so_reuseport", 0)],
            maximum_concurrent_rpcs=MAX_CALLS,
        )
        calls, watchers = ThreadPoolExecutor(CALL_THREADS), ThreadPoolExecutor(MAX_CALLS)
        self._names = [service.descriptor.full_name for service in dispatcher.services]
        for name in self._names:
            handlers = {
                path.rpartition("/")[2]: _handler(method, access, watchers if name == _JOB_SERVICE else calls)
                for path, method in dispatcher.methods.items()
                if method.service == name
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
        self._health = health.HealthServicer()
        self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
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

    def stop(self, grace: float) -> None:
        """Refuse new calls, and give those under way `grace` seconds."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()

    def _set_health(self, status: Any) -> None:
        for name in ("", *self._names):
            self._health.set(name, status)


def _handler(method: Method, access: Access, pool: ThreadPoolExecutor) -> "grpc.RpcMethodHandler[Any, Any]":
    def parse(payloads: Iterable[bytes]) -> Iterator[Message]:
        try:
            yield from map(method.request_type.FromString, payloads)
        except DecodeError:
            raise InvalidInput(f"the request is not a valid {method.request_type.__name__}") from None
        except grpc.RpcError:
            raise Cancelled("the caller cancelled") from None

    def stream(request: Any, context: grpc.ServicerContext) -> Iterator[bytes]:
        try:
            token = dict(context.invocation_metadata()).get("authorization")
            access.check(method.service, token if isinstance(token, str) else None)
            for response in method(parse(request if method.client_streaming else [request]), Call(context.is_active)):
                yield response.SerializeToString()
        except PhrasemillError as error:
            _abort(context, error)

    def unary(request: Any, context: grpc.ServicerContext) -> bytes:
        (response,) = stream(request, context)
        return response

    behaviour: Callable[..., Any] = stream if method.server_streaming else unary
    behaviour.experimental_thread_pool = pool  # type: ignore[attr-defined]
    kind = "_".join("stream" if each else "unary" for each in (method.client_streaming, method.server_streaming))
    handler: grpc.RpcMethodHandler[Any, Any] = getattr(grpc, f"{kind}_rpc_method_handler")(behaviour)
    return handler


def _abort(context: grpc.ServicerContext, error: PhrasemillError) -> NoReturn:
    detail = any_pb2.Any()
    detail.Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="phrasemill"))
    # The message travels in a header, whose size is limited.
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=str(error)[:1000], details=[detail])
    context.abort_with_status(rpc_status.to_status(status))
