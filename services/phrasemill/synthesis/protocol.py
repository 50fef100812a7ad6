"""The chat completions protocol: the bodies that are sent, and what replies and errors mean."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from phrasemill.core.errors import CannotProceed, Exhausted, NotFound, PhrasemillError, Unauthenticated
from phrasemill.rpc.endpoint import Endpoint
from phrasemill.synthesis.tasks import BYTES_A_TOKEN, Failure, Reply, Task

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|billing_hard_limit_reached|spend_limit_exceeded"
)
_IDENTIFIER = re.compile(r"[a-z_.]{1,48}")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_MAX_MESSAGE_CHARS = 300


class Bodies:
    """Makes request bodies. All but the source is encoded once. `n` is never sent: servers refuse or ignore it."""

    def __init__(self, model: str, task: Task, *, modern: bool, unstored: bool = False) -> None:
        """`modern` names the cap `max_completion_tokens`, which reasoning models need and some servers ignore.

        `unstored` asks OpenAI not to keep the completion.
        """
        self.modern, self._prompt = modern, task.prompt
        fields = {"model": model, "max_completion_tokens" if modern else "max_tokens": task.max_tokens, **task.settings}
        if unstored:
            fields["store"] = False
        chats = ([*chat.opening, {"role": "user", "content": ""}] for chat in task.prompt.chats)
        self._heads = [json.dumps({**fields, "messages": messages}).removesuffix('""}]}') for messages in chats]

    def __call__(self, source: str) -> bytes:
        branch = self._prompt.branch(source)
        return f"{self._heads[branch]}{json.dumps(self._prompt.chats[branch].question(source))}}}]}}".encode()


def decode(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def read_reply(body: Any, likely_input_tokens: int) -> Reply | None:
    """The reply in a completion, or None if `body` is not one. Tokens are estimated only if `usage` lacks them."""
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish = choice["message"], choice.get("finish_reason")
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if message.get("refusal") or finish == "content_filter":
            text, finish = message.get("refusal") or text, "refusal"
        elif finish in ("error", "abort"):
            return None
        elif finish != "length":
            finish = "stop"
        encoded = text.encode(errors="replace")  # JSON can carry half a surrogate pair, which no file can.
        input_tokens = _count(usage.get("prompt_tokens")) or likely_input_tokens
        output_tokens = _count(usage.get("completion_tokens")) or math.ceil(len(encoded) / BYTES_A_TOKEN)
        output_tokens = max(output_tokens, _count(usage.get("total_tokens")) - input_tokens)
    except (TypeError, KeyError, IndexError, AttributeError):
        return None
    return Reply(encoded.decode(), finish, input_tokens, output_tokens)


def _count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


class Problem(NamedTuple):
    """An error from a server."""

    status: int
    codes: str
    """Its code, type and parameter. Unlike its message, they cannot quote a source."""
    message: str

    @classmethod
    def read(cls, status: int, body: Any, key: str) -> "Problem":
        error = body.get("error", body) if isinstance(body, dict) else body
        error = error if isinstance(error, dict) else {"message": error}
        values = (str(error.get(name) or "") for name in ("code", "type", "param"))
        codes = dict.fromkeys(value for value in values if _IDENTIFIER.fullmatch(value) and value != key)
        message = str(error.get("message") or error.get("detail") or "").encode(errors="replace").decode()
        return cls(status, ", ".join(codes), (message.replace(key, "[key]") if key else message)[:_MAX_MESSAGE_CHARS])

    def __str__(self) -> str:
        return ", ".join(filter(None, [f"HTTP {self.status}" if self.status else "", self.codes]))

    @property
    def may_pass(self) -> bool:
        """Whether another try could succeed."""
        return self.status in (0, 408, 409, 429) or self.status >= 500 or 200 <= self.status < 300

    @property
    def wants_modern_cap(self) -> bool:
        return self.status == 400 and "max_tokens" in self.message and "max_completion_tokens" in self.message

    def failure(self) -> Failure:
        return Failure("failed" if self.may_pass else "bad_request", str(self), self.message)

    def fatal(self, endpoint: Endpoint) -> PhrasemillError | None:
        """The error that ends the run, if every other request would meet the same."""
        url, kept = endpoint.url, "stored replies are kept"
        if self.status == 402 or _NO_MONEY.search(self.codes):
            return Exhausted(f"the account at {url} has no credit ({self}); top it up and rerun; {kept}", "NO_CREDIT")
        if self.status in (401, 403):
            if endpoint.key:
                return Unauthenticated(f"{url} refused the key ({self}); check OPENAI_API_KEY; {kept}", "BAD_KEY")
            fix = f"set OPENAI_API_KEY and OPENAI_BASE_URL={url} where the synthesis service runs"
            return Unauthenticated(f"{url} wants a key ({self}), and none is set for that address; {fix}", "NO_KEY")
        if self.status in (404, 405) or "model_not_found" in self.codes:
            fix = "check the model's name and base_url, which often ends in /v1"
            return NotFound(f"{url} has no such model or path ({self}); {fix}", "NO_SUCH_MODEL")
        if 300 <= self.status < 400:
            return CannotProceed(f"{url} redirects elsewhere ({self}); give the final address as base_url", "REDIRECT")
        return None


def asked_wait(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks for before the next request, by `retry-after` or by a spent rate limit."""
    if wait := _seconds(headers.get("retry-after-ms", "")) / 1000 or _seconds(headers.get("retry-after", "")):
        return wait
    spent = (unit for unit in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{unit}") == "0")
    return max((_seconds(headers.get(f"x-ratelimit-reset-{unit}", "")) for unit in spent), default=0)


def _seconds(text: str) -> float:
    """Reads `2`, `6m0s` and HTTP dates. Anything else, such as Azure's `-1`, is no wait."""
    if not text:
        return 0
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"(\d+(\.\d+)?(ms|s|m|h))+", text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([\d.]+)(ms|s|m|h)", text))
    try:
        return max(0, parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0
