"""One service on the network, from start to clean stop."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from phrasemill.client import wiring
from phrasemill.core.errors import InvalidInput, PhrasemillError
from phrasemill.rpc import auth
from phrasemill.rpc.dispatch import Call, Dispatcher
from phrasemill.rpc.host import Host
from phrasemill.rpc.server import Server

_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Listening:
    """Where and how a server listens. Port 0 takes any free port."""

    host: str = "127.0.0.1"
    port: int = 0
    http_port: int | None = None
    token: str | None = None
    tls_key: str | None = None
    tls_cert: str | None = None
    behind_proxy: bool = False

    def __post_init__(self) -> None:
        if bool(self.tls_key) != bool(self.tls_cert):
            raise InvalidInput("--tls-key and --tls-cert go together")
        if not auth.is_loopback(self.host):
            if not self.token:
                raise InvalidInput(f"listening on {self.host} needs a token; set PHRASEMILL_TOKEN")
            if not self.tls_key and not self.behind_proxy:
                raise InvalidInput(
                    f"listening on {self.host} needs TLS; give --tls-key and --tls-cert, or --behind-proxy if a "
                    "proxy provides it"
                )


@contextmanager
def serving(name: str, listening: Listening, *, warm: bool = True) -> Iterator[list[str]]:
    """Serve `name` until the block ends. Yields the gRPC address and, if it was asked for, the HTTP one."""
    host, dispatcher = wiring.assemble(name, served=True)
    access = auth.Access(listening.token)
    key, cert = listening.tls_key, listening.tls_cert
    tls = (Path(key).read_bytes(), Path(cert).read_bytes()) if key and cert else None
    with ExitStack() as stack:
        server = Server(dispatcher, listening.host, listening.port, access, tls)
        stack.callback(server.stop, _GRACE_SECONDS)
        addresses = [server.address]
        if listening.http_port is not None:
            from phrasemill.rpc.http import HttpServer

            http = HttpServer(dispatcher, listening.host, listening.http_port, access, key, cert)
            stack.callback(http.stop)
            addresses.append(http.address)
        stack.callback(host.close)
        for service in dispatcher.services if warm else []:
            service.warm()
        _resume_jobs(host, dispatcher)
        server.ready()
        yield addresses


def _resume_jobs(host: Host, dispatcher: Dispatcher) -> None:
    methods = {method.request_type.DESCRIPTOR.full_name: method for method in dispatcher.methods.values()}
    for request_type, request in host.jobs.interrupted_requests():
        method = methods[request_type]
        try:
            list(method([method.request_type.FromString(request)], Call()))
        except PhrasemillError as error:
            logging.getLogger(__name__).warning("an interrupted job cannot be resumed: %s", error)
