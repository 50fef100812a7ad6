"""JSON over HTTP on the same handlers: `POST /package.Service/Method`. A stream is one JSON object a line."""

import itertools
import json
import socket
import threading
from collections.abc import Iterator

import uvicorn
from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from phrasemill.core.errors import CannotProceed, InvalidInput, PhrasemillError
from phrasemill.rpc.auth import Access
from phrasemill.rpc.channels import MAX_MESSAGE_BYTES
from phrasemill.rpc.dispatch import Call, Dispatcher, Method

_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


class HttpServer:
    def __init__(
        self, dispatcher: Dispatcher, host: str, port: int, access: Access, key: str | None, certificate: str | None
    ) -> None:
        self._dispatcher, self._access = dispatcher, access
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise CannotProceed(f"cannot listen on {host}:{port} ({error.strerror}); change --http-port") from None
        self.address = f"http{'s' if key else ''}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["POST"])])
        config = uvicorn.Config(
            app, log_level="error", ssl_keyfile=key, ssl_certfile=certificate, timeout_graceful_shutdown=5
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    async def _answer(self, request: Request) -> Response:
        try:
            method = self._dispatcher.find(request.url.path)
            self._access.check(method.service, request.headers.get("authorization"))
            # A web page can post other types to a loopback port without asking the server first.
            if "json" not in request.headers.get("content-type", "").partition(";")[0]:
                raise InvalidInput("send the header Content-Type: application/json")
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise InvalidInput(f"the body is over {MAX_MESSAGE_BYTES >> 20} MiB; stream it over gRPC")
            lines = map(_line, method(_parse(bytes(body), method), Call()))
            first = await run_in_threadpool(lambda: list(itertools.islice(lines, 1 if method.server_streaming else 2)))
        except PhrasemillError as error:
            return Response(_error(error), _STATUS.get(error.code, 500), media_type="application/json")
        if method.server_streaming:
            return StreamingResponse(_ending_in_error(itertools.chain(first, lines)), media_type="application/x-ndjson")
        return Response(first[0], media_type="application/json")


def _parse(body: bytes, method: Method) -> Iterator[Message]:
    for text in filter(bytes.strip, body.splitlines()) if method.client_streaming else [body or b"{}"]:
        try:
            yield json_format.Parse(text, method.request_type())
        except (json_format.ParseError, UnicodeError) as error:
            raise InvalidInput(f"the body is not a valid {method.request_type.__name__}: {str(error)[:300]}") from None


def _line(message: Message) -> str:
    fields = json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields) + "\n"


def _error(error: PhrasemillError) -> str:
    return json.dumps({"error": {"code": error.code, "reason": error.reason, "message": str(error)}}) + "\n"


def _ending_in_error(lines: Iterator[str]) -> Iterator[str]:
    """The status line has been sent, so a later error becomes the stream's last object."""
    try:
        yield from lines
    except PhrasemillError as error:
        yield _error(error)
