"""Parses prompt files: chat turns under `[system]`, `[user]` and `[assistant]`, with `{source}` in the last turn.

A file with no such lines is the user's turn if it holds `{source}`, and otherwise the system's instruction. A line
`[for questions]` begins a second prompt, for sources that end in a question mark: small models imitate their examples.
"""

import re
from dataclasses import dataclass
from importlib import resources

from phrasemill.core.errors import InvalidInput

PLACEHOLDER = "{source}"
MAX_CHARS = 100_000
_ROLE = re.compile(r"^[ \t]*\[(system|user|assistant)\][ \t]*$", re.MULTILINE | re.IGNORECASE)
_FOR_QUESTIONS = re.compile(r"^[ \t]*\[for questions\][ \t]*$", re.MULTILINE | re.IGNORECASE)

Message = dict[str, str]


@dataclass(frozen=True)
class Chat:
    opening: tuple[Message, ...]
    """Every turn but the last."""
    before: str
    after: str

    def question(self, source: str) -> str:
        """The last turn. The source is put in after parsing, so nothing in it can become part of the template."""
        return self.before + source + self.after

    def messages(self, source: str) -> list[Message]:
        return [*self.opening, {"role": "user", "content": self.question(source)}]


@dataclass(frozen=True)
class Prompt:
    chats: tuple[Chat, ...]
    """One, or one for statements and one for questions."""

    def branch(self, source: str) -> int:
        return len(self.chats) - 1 if source.endswith(("?", "？")) else 0

    def messages(self, source: str) -> list[Message]:
        return self.chats[self.branch(source)].messages(source)


def preset(name: str) -> Prompt:
    return parse((resources.files("phrasemill.synthesis") / "presets" / f"{name}.txt").read_text(encoding="utf-8"))


def parse(text: str) -> Prompt:
    return Prompt(tuple(map(_chat, _FOR_QUESTIONS.split(re.sub(r"\r\n?", "\n", text), maxsplit=1))))


def _chat(text: str) -> Chat:
    if not text.strip() or len(text) > MAX_CHARS:
        raise InvalidInput(f"a prompt must have 1 to {MAX_CHARS:,} characters; check the file", "BAD_PROMPT")
    head, *parts = _ROLE.split(text)
    if head.strip():
        parts = ["system" if parts or PLACEHOLDER not in head else "user", head, *parts]
    turns = [
        {"role": role.lower(), "content": body.strip()} for role, body in zip(parts[::2], parts[1::2], strict=True)
    ]
    if typo := re.search(r"\{\{\s*source\s*\}\}|\{\s+source\s*\}|\{(text|input|sentence|query)\}", text):
        raise InvalidInput(f"the prompt has {typo[0]}; write {PLACEHOLDER} where the source goes", "BAD_PROMPT")
    if PLACEHOLDER not in text and turns[-1]["role"] != "user":
        turns.append({"role": "user", "content": PLACEHOLDER})
    before, found, after = turns[-1]["content"].partition(PLACEHOLDER)
    if turns[-1]["role"] != "user" or not found or text.count(PLACEHOLDER) > 1:
        raise InvalidInput(f"the prompt must have {PLACEHOLDER} once, in a last turn that is [user]", "BAD_PROMPT")
    return Chat(tuple(turns[:-1]), before, after)
