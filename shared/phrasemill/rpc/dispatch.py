"""Dispatches gRPC, JSON and in-process calls alike: finds the handler, fills in defaults, and maps errors."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from google.protobuf import message_factory
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from phrasemill.core import options
from phrasemill.core.errors import Cancelled, InvalidInput, Unauthenticated, Unimplemented, explain


@dataclass(frozen=True)
class Call:
    """What a handler may know of its caller."""

    is_active: Callable[[], bool] = lambda: True
    reserve: Callable[[str, int], None] = lambda what, amount: None
    """Takes an amount of one of a server's `load.LIMITS` until the call ends, or raises. Embedded calls have none."""
    is_anonymous: bool = False

    def check(self) -> None:
        """Raise if the caller has cancelled, gone away or run out of time."""
        if not self.is_active():
            raise Cancelled("the caller cancelled")

    def require_token(self, action: str) -> None:
        """Raise if the caller has no token. It guards what changes the store, in a service otherwise open to all."""
        if self.is_anonymous:
            raise Unauthenticated(f"{action} changes the store; set PHRASEMILL_TOKEN to a token that the server knows")


class Service:
    """Implements `descriptor` with one `snake_case(request, call)` method for each RPC.

    A streamed request arrives as an iterator, and a streamed response is yielded.
    """

    descriptor: ClassVar[ServiceDescriptor]

    def warm(self) -> None:
        """Prepare for quick first calls. A server calls this before it reports healthy; embedded use does not."""


@dataclass(frozen=True)
class Method:
    path: str
    service: str
    request_type: type[Message]
    client_streaming: bool
    server_streaming: bool
    handler: Callable[[Any, Call], Any]

    def __call__(self, requests: Iterable[Message], call: Call) -> Iterator[Message]:
        """Run the handler. Every kind of RPC is a stream in and a stream out here."""
        try:
            resolved = map(options.resolve, requests)
            if (request := resolved if self.client_streaming else next(resolved, None)) is None:
                call.check()
                raise InvalidInput("the call has no request")
            result = self.handler(request, call)
            yield from result if self.server_streaming else [result]
        except BaseException as error:
            # A panic in a Rust library is not an Exception. The others are signals to stop, as is Prefect's SIGTERM.
            if not isinstance(error, Exception) and "Panic" not in type(error).__name__:
                raise
            explained = explain(error)
            raise explained from (error.__cause__ if explained is error else error)


class Dispatcher:
    def __init__(self, services: Iterable[Service]) -> None:
        self.services = list(services)
        self.methods = {method.path: method for service in self.services for method in _methods(service)}

    def find(self, path: str) -> Method:
        if path not in self.methods:
            raise Unimplemented(f"this server does not offer {path[:200]}; check the service's address")
        return self.methods[path]


def _methods(service: Service) -> Iterator[Method]:
    for rpc in service.descriptor.methods:
        yield Method(
            path=f"/{service.descriptor.full_name}/{rpc.name}",
            service=service.descriptor.full_name,
            request_type=message_factory.GetMessageClass(rpc.input_type),
            client_streaming=rpc.client_streaming,
            server_streaming=rpc.server_streaming,
            handler=getattr(service, re.sub(r"(?<!^)(?=[A-Z])", "_", rpc.name).lower()),
        )
