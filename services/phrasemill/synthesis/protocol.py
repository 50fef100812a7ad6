"""OpenAI's chat completions protocol: builds request bodies, and reads replies, errors and rate-limit headers."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from phrasemill.core.errors import CannotProceed, Exhausted, NotFound, PhrasemillError, Unauthenticated
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.synthesis.tasks import BYTES_A_TOKEN, Failure, Reply, Task

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|billing_hard_limit_reached|spend_limit_exceeded"
)
_NO_MONEY_IN_WORDS = re.compile(  # Anthropic, xAI and OpenRouter have no code for it, and send a 400 or a 403.
    r"credit balance is too low|reached your specified (workspace )?API usage limits|used all available credits"
    r"|key limit exceeded|insufficient (balance|credits)",
    re.IGNORECASE,
)
_ANY_KEY = re.compile(r"\b(?:sk|gsk|xai|hf)[-_][\w*.-]{6,}|(?<=Bearer )\S+|\b(?=[A-Za-z]*\d)[A-Za-z\d]{32,}")
_FINISH_REASONS = {
    "length": ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"),
    "refusal": ("content_filter", "refusal", "safety", "recitation", "prohibited_content"),
    "error": ("error", "abort", "insufficient_system_resource"),
}
_FINISHES = {reason: finish for finish, reasons in _FINISH_REASONS.items() for reason in reasons}
_IDENTIFIER = re.compile(r"[a-z_.]{1,48}")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_MAX_MESSAGE_CHARS = 300


class Bodies:
    """Makes request bodies. `n` is never sent: servers refuse or ignore it."""

    def __init__(self, model: str, task: Task, *, modern: bool, unstored: bool = False) -> None:
        """`modern` names the cap `max_completion_tokens`, which reasoning models need and some servers ignore.

        `unstored` asks OpenAI not to keep the completion.
        """
        self.modern, self._prompt = modern, task.prompt
        cap = "max_completion_tokens" if modern else "max_tokens"
        self._fields = {"model": model, cap: task.max_tokens, **task.settings}
        if unstored:
            self._fields["store"] = False

    def __call__(self, source: str) -> bytes:
        return json.dumps({**self._fields, "messages": self._prompt.messages(source)}).encode()


def decode(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def read_reply(body: Any, likely_input_tokens: int) -> Reply | None:
    """The reply in a completion, or None if `body` is not one. Tokens are estimated only if `usage` lacks them."""
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish = choice["message"], _FINISHES.get(str(choice.get("finish_reason")).lower(), "stop")
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        if message.get("refusal"):
            text, finish = message["refusal"], "refusal"
        elif finish == "error" or choice.get("error"):
            return None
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
        error = _error_in(body)
        if 200 <= status < 300 and error.get("code") in range(400, 600):
            status = int(error["code"])  # OpenRouter has sent its 200 before it hears from the model's provider.
        values = (str(error.get(name) or "") for name in ("code", "type", "param"))
        codes = dict.fromkeys(value for value in values if _IDENTIFIER.fullmatch(value) and value != key)
        message = str(error.get("message") or error.get("detail") or "")
        match error:
            case {"metadata": {"raw": str(providers_words)}}:
                message += f": {providers_words}"
        return cls(status, ", ".join(codes), _fit_to_show(message, key))

    def __str__(self) -> str:
        return ", ".join(filter(None, [f"HTTP {self.status}" if self.status else "", self.codes]))

    @property
    def in_full(self) -> str:
        """The problem with the server's own message. Show it only for a call without a source, which it may quote."""
        return ": ".join(filter(None, [str(self), self.message]))

    @property
    def is_retryable(self) -> bool:
        """Whether another try could succeed."""
        return self.status in (0, 408, 409, 429) or self.status >= 500 or 200 <= self.status < 300

    @property
    def wants_modern_cap(self) -> bool:
        return self.status == 400 and "max_tokens" in self.message and "max_completion_tokens" in self.message

    def failure(self) -> Failure:
        return Failure("failed" if self.is_retryable else "bad_request", str(self), self.message)

    def fatal(self, endpoint: Endpoint, source: str | None = None) -> PhrasemillError | None:
        """The error that ends the run, if every other request would meet the same.

        `source` is the user's text that the call held, if any. The message may then be a quotation of it, and a 403
        may be a moderator's verdict on it.
        """
        url, kept, why = endpoint.url, "stored replies are kept", self.in_full if source is None else str(self)
        says_so = _NO_MONEY_IN_WORDS.search(self.message) and not _NO_MONEY_IN_WORDS.search(source or "")
        if self.status == 402 or _NO_MONEY.search(self.codes) or says_so:
            return Exhausted(f"the account at {url} has no credit ({why}); top it up and rerun; {kept}", "NO_CREDIT")
        if self.status == 401 or (self.status == 403 and source is None):
            if endpoint.key:
                return Unauthenticated(f"{url} refused the key ({why}); check OPENAI_API_KEY; {kept}", "BAD_KEY")
            fix = f"set OPENAI_API_KEY and OPENAI_BASE_URL={url} where the synthesis service runs"
            return Unauthenticated(f"{url} wants a key ({why}), and none is set for that address; {fix}", "NO_KEY")
        if self.status in (404, 405) or "model_not_found" in self.codes:
            fix = "check the model's name and base_url, which often ends in /v1"
            return NotFound(f"{url} has no such model or path ({why}); {fix}", "NO_SUCH_MODEL")
        if 300 <= self.status < 400:
            return CannotProceed(f"{url} redirects elsewhere ({self}); give the final address as base_url", "REDIRECT")
        return None


def _error_in(body: Any) -> dict[str, Any]:
    """The error object, which is the body, its `error`, that of its first choice, or (Gemini) that of its only item."""
    match body:
        case {"error": error} | {"choices": [{"error": error}, *_]} | [{"error": error}] if error:
            body = error
    return body if isinstance(body, dict) else {"message": body}


def _fit_to_show(message: str, key: str) -> str:
    """One short line with no terminal code and no key: neither ours, nor one that a proxy holds."""
    message = _ANY_KEY.sub("[key]", message.replace(key, "[key]") if key else message)[:_MAX_MESSAGE_CHARS]
    return " ".join("".join(each if each.isprintable() else " " for each in message).split())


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
