"""Builds the `openai` client and maps its errors. Credentials go only to the address that they were set for."""

from typing import Any

import aiohttp
import httpx2
import openai

from phrasemill.core.errors import InvalidInput, PhrasemillError, Unavailable
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.synthesis.protocol import Problem

_CONNECT_SECONDS = 15


class _UntrustedServerClient(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """Plain headers. The SDK's would send OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS anywhere."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Phrasemill"}


def connect(endpoint: Endpoint, timeout: float, retries: int = 0) -> openai.AsyncOpenAI:
    http = openai.DefaultAioHttpClient(
        limits=httpx2.Limits(max_connections=0, keepalive_expiry=4),  # To aiohttp, 0 is no limit.
        follow_redirects=False,
        trust_env=not endpoint.on_this_machine,  # A proxy must not see what is meant for this machine.
    )
    return (openai.AsyncOpenAI if endpoint.is_trusted else _UntrustedServerClient)(
        base_url=endpoint.url,
        api_key=endpoint.key or "none",
        admin_api_key="",
        timeout=httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
        max_retries=retries,
        http_client=http,
    )


def problem(error: openai.APIError, endpoint: Endpoint) -> Problem:
    if isinstance(error, openai.APIStatusError):
        return Problem.read(error.status_code, error.body, endpoint.key)
    if isinstance(root := _root(error), aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return Problem(0, "bad certificate" if isinstance(root, aiohttp.ClientSSLError) else "cannot connect", "")
    return Problem(0, "timeout" if isinstance(root, TimeoutError) else "connection lost", "")


def is_unreachable(found: Problem) -> bool:
    return found.codes in ("bad certificate", "cannot connect")


def as_error(found: Problem, endpoint: Endpoint) -> PhrasemillError:
    """The error that ends the run when a call that it needs has failed."""
    fix = "check base_url and that the server is running, then run this again"
    return found.fatal(endpoint) or Unavailable(f"{endpoint.url} failed ({found}); {fix}", "TEACHER_UNAVAILABLE")


def _root(error: BaseException) -> BaseException:
    """The transport reports a dropped connection as a timeout, so the cause is read from aiohttp's own error."""
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    return error


async def only_model(endpoint: Endpoint) -> str:
    async with connect(endpoint, _CONNECT_SECONDS) as client:
        try:
            listing = await client.get("/models", cast_to=object)
        except openai.APIError as error:
            raise as_error(problem(error, endpoint), endpoint) from None
    match listing:
        case {"data": [{"id": str(name)}]}:
            return name
    raise InvalidInput(f"{endpoint.url} does not list exactly one model; name one with --model", "NO_MODEL")
