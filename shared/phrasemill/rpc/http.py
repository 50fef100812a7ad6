"""JSON over HTTP on the same handlers: `POST /package.Service/Method`. A stream is one JSON object a line."""

import asyncio
import io
import json
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from phrasemill.core.errors import Cancelled, InvalidInput, PhrasemillError, Unavailable
from phrasemill.rpc import json_messages
from phrasemill.rpc.dispatch import Method
from phrasemill.rpc.load import LIMITS, stalled_error
from phrasemill.rpc.middleware import AdmittedCall, Middleware, request_id
from phrasemill.rpc.sockets import listen

MAX_BODY_BYTES = 16 * 2**20
_BODY_SECONDS = 120
_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


class HttpServer:
    """Also answers `GET /healthz` and `GET /metrics`, which need no token."""

    def __init__(self, middleware: Middleware, host: str, port: int, key: str | None, certificate: str | None) -> None:
        self._middleware, self._pool = middleware, ThreadPoolExecutor(LIMITS["streams"])
        listener = listen(host := host.strip("[]"), port, "--http-port")
        self.address = f"http{'s' if key else ''}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            self, lifespan="off", ws="none", log_level="critical", ssl_keyfile=key, ssl_certfile=certificate
        )
        self._server, self._stopped = uvicorn.Server(config), threading.Event()
        threading.Thread(target=self._run, args=(listener,), daemon=True).start()

    def stop(self, grace: int) -> threading.Event:
        """Refuse new calls, and give those under way `grace` seconds. The event is set when none is left."""
        self._server.config.timeout_graceful_shutdown, self._server.should_exit = grace, True
        return self._stopped

    def _run(self, listener: socket.socket) -> None:
        try:
            self._server.run([listener])
        finally:
            self._stopped.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            await self._answer(Request(scope, receive), send)
            return
        if scope["path"] == "/metrics":
            page = PlainTextResponse(self._middleware.metrics.page())
        elif scope["path"] == "/healthz":
            page = PlainTextResponse("SERVING\n") if self._middleware.ready else PlainTextResponse("NOT_SERVING\n", 503)
        else:
            page = PlainTextResponse("POST /phrasemill.v1.SERVICE/METHOD, or GET /healthz or /metrics\n", 404)
        await page(scope, receive, send)

    async def _answer(self, request: Request, send: Send) -> None:
        name, started = request_id(request.headers), False

        async def write(line: bytes, status: int = 200, kind: bytes = b"application/json") -> None:
            nonlocal started
            if not started:  # Once it is, an error can only be the stream's last object.
                started, headers = True, [(b"content-type", kind), (b"x-request-id", name.encode())]
                await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": line, "more_body": True})

        failure = None
        try:
            await self._run_call(request, name, write)
        except PhrasemillError as error:
            failure = _describe(error)
        except asyncio.CancelledError:
            is_stopping = self._server.should_exit
            failure = _describe(Unavailable("the server stopped", "NOT_READY") if is_stopping else stalled_error())
        if failure:  # Outside `except`, whose traceback would keep the call's memory while the client does not read.
            await write(json.dumps({"error": failure}).encode() + b"\n", _STATUS.get(failure["code"], 500))
        await send({"type": "http.response.body"})

    async def _run_call(self, request: Request, name: str, write: Callable[..., Awaitable[None]]) -> None:
        method = self._middleware.dispatcher.find(request.scope["path"])
        kind = b"application/x-ndjson" if method.server_streaming else b"application/json"
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        with self._middleware.admit(
            method, request.headers, name, lambda: loop.call_soon_threadsafe(task.cancel)
        ) as admitted:
            body = await _read(request, admitted)
            admitted.starts_work()
            gone = asyncio.ensure_future(request.receive())  # All that can still arrive is the disconnection.
            call = admitted.call(lambda: not gone.done())
            lines = (_line(admitted.sends(each)) for each in method(_parse(body, method), call))
            while line := await loop.run_in_executor(self._pool, next, lines, b""):
                call.check()
                with admitted.claim.waiting():
                    await write(line, kind=kind)
            await write(b"", kind=kind)


def _describe(error: PhrasemillError) -> dict[str, str]:
    return {"code": error.code, "reason": error.reason, "message": str(error)}


async def _read(request: Request, admitted: AdmittedCall) -> bytes:
    # A web page can post other types to a loopback port without asking the server first.
    if "json" not in request.headers.get("content-type", "").partition(";")[0].lower():
        raise InvalidInput("send the header Content-Type: application/json")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise InvalidInput("send the body as it is, without a Content-Encoding")
    body, chunks = bytearray(), request.stream()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while True:
                with admitted.claim.waiting():
                    chunk = await anext(chunks, None)
                if chunk is None:
                    return bytes(body)
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    message = f"the body is over {MAX_BODY_BYTES >> 20} MiB; stream it over gRPC"
                    raise InvalidInput(message, "MESSAGE_TOO_LARGE")
                admitted.holds(4 * len(body))  # Parsed, JSON takes several times what protobuf does.
    except (ClientDisconnect, TimeoutError):
        raise Cancelled(f"the body did not arrive whole within {_BODY_SECONDS} seconds") from None


def _parse(body: bytes, method: Method) -> Iterator[Message]:
    for text in filter(bytes.strip, io.BytesIO(body)) if method.client_streaming else [body or b"{}"]:
        try:
            if not (document := text.decode("utf-8-sig")).lstrip().startswith("{"):
                raise json_format.ParseError("it must be a JSON object")
            request = json_messages.parse(document, method.request_type())
        except (json_format.ParseError, UnicodeError) as error:
            raise InvalidInput(f"the body is not a valid {method.request_type.__name__}: {str(error)[:300]}") from None
        yield request


def _line(message: Message) -> bytes:
    fields = json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(fields).encode() + b"\n"
