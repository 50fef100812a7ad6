"""Parses the address of an LLM server, and decides whether the API key in the environment may be sent to it."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from phrasemill.core.errors import InvalidInput
from phrasemill.rpc.auth import is_loopback

OPENAI = "https://api.openai.com/v1"
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Endpoint:
    url: str
    """In one spelling: a lower-case host, no default port and no final slash."""
    host: str

    @classmethod
    def parse(cls, text: str, name: str = "base_url") -> "Endpoint":
        """Parse and normalise an address. An error never quotes it, since a wrong one may hold a key."""
        try:
            parts = urlsplit(text.strip())
            host, port = parts.hostname or "", parts.port
            if parts.scheme not in _PORTS or not host or not parts.geturl().isascii() or set(text.strip()) & set(" \\"):
                raise ValueError
        except ValueError:
            raise InvalidInput(f"{name} must be an address like http://127.0.0.1:8080/v1", "BAD_ADDRESS") from None
        if "@" in parts.netloc or parts.query or parts.fragment:
            fix = "put a key in OPENAI_API_KEY and its address in OPENAI_BASE_URL"
            raise InvalidInput(f"{name} must hold no password or query; {fix}", "BAD_ADDRESS")
        place = (f"[{host}]" if ":" in host else host) + ("" if port in (None, _PORTS[parts.scheme]) else f":{port}")
        return cls(f"{parts.scheme}://{place}{parts.path.rstrip('/').removesuffix('/chat/completions')}", host)

    @classmethod
    def configured(cls) -> "Endpoint | None":
        text = os.environ.get("OPENAI_BASE_URL")
        return cls.parse(text, "OPENAI_BASE_URL") if text else None

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(self.host)

    @property
    def is_openai(self) -> bool:
        return self.host == "api.openai.com" or self.host.endswith(".api.openai.com")

    @property
    def is_trusted(self) -> bool:
        """Whether this is the address that the OPENAI_* variables describe."""
        return self == (self.configured() or self.parse(OPENAI))

    @property
    def key(self) -> str:
        key = os.environ.get("OPENAI_API_KEY", "").strip() if self.is_trusted else ""
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput("OPENAI_API_KEY has a character that no key has; set it again", "BAD_KEY")
        return key
