"""A task is one prompt for one LLM, with its settings. This defines it, its requests' cache keys, and its replies."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from phrasemill.synthesis.prompts import Prompt

BYTES_A_TOKEN = 4
_SAMPLE_BYTES = 4
_TOKENS_A_TURN = 8  # What a chat template adds.
_TEMPLATE_TOKENS = 48  # Some templates also add a system turn of their own.


class Request(NamedTuple):
    key: bytes
    source: str

    @property
    def sample(self) -> int:
        """Which of its source's requests this is, from 0."""
        return int.from_bytes(self.key[-_SAMPLE_BYTES:])


class Reply(NamedTuple):
    text: str
    finish: str
    """`stop`, `length` (cut at the token cap), `refusal`, or `ramble` (a local teacher was cut far past the source)."""
    input_tokens: int
    output_tokens: int


class Failure(NamedTuple):
    """Why a request has no reply."""

    kind: str
    """`bad_request`, which another try would not mend, or `failed`."""
    summary: str
    """A status and an error code, fit for a log."""
    message: str = ""
    """The server's words, which can quote the source."""


class Task:
    """One prompt for one teacher, with its settings.

    `max_tokens` is not in the key: a reply that ended by itself is the same under any higher cap.
    """

    def __init__(
        self, teacher: str, prompt: Prompt, settings: Mapping[str, Any], max_tokens: int, *, rewriting: bool = True
    ) -> None:
        self.prompt, self.settings, self.max_tokens, self.rewriting = prompt, dict(settings), max_tokens, rewriting
        chats = [(chat.opening, chat.before, chat.after) for chat in prompt.chats]
        identity = json.dumps([teacher, chats, self.settings], sort_keys=True)
        self._hash = hashlib.blake2b(identity.encode() + b"\0", digest_size=16)
        self.id = self._hash.hexdigest()
        turns = [chat.messages("") for chat in prompt.chats]
        self._prompt_bytes = max(sum(len(turn["content"].encode()) for turn in each) for each in turns)
        self._turn_tokens = _TOKENS_A_TURN * max(map(len, turns))

    def request(self, source: str, sample: int) -> Request:
        digest = self._hash.copy()
        digest.update(source.encode())
        key = digest.digest() + sample.to_bytes(_SAMPLE_BYTES)  # A source's samples lie side by side on disk.
        return Request(key, source)

    def likely_tokens(self, source: str) -> tuple[int, int]:
        """A guess at the tokens in and out."""
        size = len(source.encode())
        written = size // BYTES_A_TOKEN + 2 if self.rewriting else self.max_tokens // 4
        return (self._prompt_bytes + size) // BYTES_A_TOKEN + self._turn_tokens, min(written, self.max_tokens)

    def most_tokens(self, source: str) -> tuple[int, int]:
        """A bound on the tokens in and out, as no token is shorter than a byte."""
        return self._prompt_bytes + len(source.encode()) + self._turn_tokens + _TEMPLATE_TOKENS, self.max_tokens
