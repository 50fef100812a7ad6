"""Starting a server: checking how it will listen, opening its ports, resuming its jobs, and stopping it cleanly."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.core.errors import InvalidInput
from phrasemill.rpc import auth
from phrasemill.rpc.dispatch import Call, Dispatcher
from phrasemill.rpc.host import Host
from phrasemill.rpc.middleware import Middleware
from phrasemill.rpc.server import Server
from phrasemill.v1.jobs_pb2 import JobState

if TYPE_CHECKING:
    from phrasemill.rpc.http import HttpServer


@dataclass(frozen=True)
class Listening:
    """Where and how a server listens. Port 0 takes any free port."""

    host: str = "127.0.0.1"
    port: int = 0
    http_port: int | None = None
    token: str | None = None
    tokens_file: str | None = None
    tls_key: str | None = None
    tls_cert: str | None = None
    behind_proxy: bool = False
    drain: int = 15
    """Seconds for the calls under way when the server stops."""

    def __post_init__(self) -> None:
        if bool(self.tls_key) != bool(self.tls_cert):
            raise InvalidInput("--tls-key and --tls-cert go together")
        if not self.is_exposed:
            return
        if self.token:
            auth.checked_token(self.token, "PHRASEMILL_TOKEN", auth.MIN_TOKEN_CHARACTERS)
        elif not self.tokens_file:
            raise InvalidInput(
                "a server that other machines reach needs a token; set PHRASEMILL_TOKEN or --tokens-file"
            )
        if not self.tls_key and not self.behind_proxy:
            raise InvalidInput(
                f"listening on {self.host} needs TLS; give --tls-key and --tls-cert, or --behind-proxy if a proxy "
                "provides it"
            )

    @property
    def is_exposed(self) -> bool:
        """Whether other machines can reach the server."""
        return self.behind_proxy or not auth.is_loopback(self.host)

    def tls(self) -> tuple[bytes, bytes] | None:
        """The private key and the certificate chain as PEM, once they are known to match."""
        if not self.tls_key or not self.tls_cert:
            return None
        pair = Path(self.tls_key).read_bytes(), Path(self.tls_cert).read_bytes()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
        except ssl.SSLError:
            raise InvalidInput("--tls-key must be the key of --tls-cert, both as PEM and with no password") from None
        return pair


@contextmanager
def running(host: Host, dispatcher: Dispatcher, listening: Listening, *, warm: bool = True) -> Iterator[list[str]]:
    """Run a server until the block ends. Yields the gRPC address and, if it was asked for, the HTTP one."""
    middleware = Middleware(host.name, dispatcher, auth.Access(listening.token, listening.tokens_file))
    servers: list[Server | HttpServer] = [grpc := Server(middleware, listening.host, listening.port, listening.tls())]
    try:
        if listening.http_port is not None:
            from phrasemill.rpc import http

            how = (listening.host, listening.http_port, listening.tls_key, listening.tls_cert)
            servers.append(http.HttpServer(middleware, *how))
        for service in dispatcher.services if warm else []:
            service.warm()
        if host.offers_store:
            _start_jobs(host, dispatcher, middleware)
        middleware.ready = True
        grpc.ready()
        yield [server.address for server in servers]
    finally:
        with ExitStack() as stack:  # New calls stop first; then jobs, which lets their watchers go; then the rest.
            for server in servers:
                stack.callback(server.stop(listening.drain).wait)
            host.close()


def _start_jobs(host: Host, dispatcher: Dispatcher, middleware: Middleware) -> None:
    """Resume the jobs that the last server left unfinished, and count jobs in the metrics."""
    methods = {method.request_type.DESCRIPTOR.full_name: method for method in dispatcher.methods.values()}

    def submit(request_type: str, request: bytes) -> None:
        method = methods[request_type]
        list(method([method.request_type.FromString(request)], Call()))

    host.jobs.resume(submit)
    for name, state in JobState.items()[1:]:
        gauge = middleware.metrics.jobs.labels(name.removeprefix("JOB_STATE_").lower())
        gauge.set_function(lambda state=state: host.jobs.count(state))  # type: ignore[misc]
