"""Who may call a server."""

import hmac
import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from phrasemill.core import settings
from phrasemill.core.errors import Unauthenticated

_HOLDS_NO_DATA = "phrasemill.v1.EvaluationService"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def owner_token() -> str:
    """A secret in the home, which lets the owner's clients, and no other user's, call the owner's local servers."""
    folder = settings.home("secrets")
    if not (path := folder / "token").exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.link(draft.name, path)  # Unlike a rename, it never replaces a token that another process just made.
    return path.read_text().strip()


@dataclass(frozen=True)
class Access:
    """With a token of the operator's, every call needs it. Without, evaluation is open and the rest is the owner's."""

    token: str | None = None

    def check(self, service: str, authorization: str | None) -> None:
        if self.token is None and service == _HOLDS_NO_DATA:
            return
        if not hmac.compare_digest((authorization or "").encode(), f"Bearer {self.token or owner_token()}".encode()):
            raise Unauthenticated(
                "the token is missing or wrong; set PHRASEMILL_TOKEN to the server's, or share its PHRASEMILL_HOME"
            )
