"""Authenticates a server's callers by bearer token, and checks which services each token may use."""

import hashlib
import ipaddress
import os
import re
import secrets
import tempfile
import tomllib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from phrasemill.core import settings
from phrasemill.core.errors import InvalidInput, PermissionDenied, Unauthenticated, Unavailable

SCOPES = ("cleaning", "synthesis", "training", "generation", "evaluation", "artifacts")
"""What a token can open. Services may share a store, so reading and writing it is a scope of its own."""
MIN_TOKEN_CHARACTERS = 16
ANONYMOUS = ""
"""The name of a caller without a token."""

_Grants = dict[bytes, tuple[str, Collection[str]]]  # By a token's hash, so that a lookup's time tells nothing.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def scope_of(server: str, service: str) -> str:
    """The scope that a token needs for one of a server's gRPC services, which is given by its full name.

    `evaluation` is for teams that must not see a private log, so it opens only the calls that bring their own text.
    Evaluation's jobs read the store, and so need `artifacts`.
    """
    if server == "evaluation":
        return server if service.endswith(".EvaluationService") else "artifacts"
    return "artifacts" if service.endswith(".ArtifactService") else server


def owner_token() -> str:
    """A secret in the home, which lets the owner's clients, and no other user's, call the owner's local servers."""
    folder = settings.home("secrets")
    if not (path := folder / "token").exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(32))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)  # Unlike a rename, it never replaces a token that another process just made.
    return checked_token(path.read_text(), str(path), MIN_TOKEN_CHARACTERS)


def checked_token(token: object, origin: str, shortest: int = 1) -> str:
    if not isinstance(token, str) or not re.fullmatch(rf"[!-~]{{{shortest},1000}}", token.strip()):
        raise InvalidInput(
            f"{origin} must be {shortest} to 1,000 ASCII characters without spaces; try `openssl rand -hex 32`",
            "BAD_TOKEN",
        )
    return token.strip()


class Access:
    """The owner's token and the operator's open everything; a team's, in the tokens file, only what it lists.

    Until the operator sets a token or a file, the scope `evaluation` needs none.
    """

    def __init__(self, token: str | None = None, tokens_file: str | None = None) -> None:
        self._is_open = not token and not tokens_file
        self._grants: _Grants = {_digest(owner_token()): ("owner", SCOPES)}
        if token:
            self._grants[_digest(checked_token(token, "PHRASEMILL_TOKEN"))] = ("operator", SCOPES)
        self._file = Path(tokens_file) if tokens_file else None
        self._last: tuple[bytes, _Grants] = (b"", {})
        self._teams()

    def caller(self, scope: str, authorization: str) -> str:
        """The name of a caller who may use `scope`."""
        scheme, _, token = authorization.partition(" ")
        digest = _digest(token.strip()) if scheme.lower() == "bearer" else b""
        try:
            grant = self._grants.get(digest) or self._teams().get(digest)
        except (OSError, InvalidInput):
            raise Unavailable("the server cannot read its tokens file; tell its operator", "BAD_TOKENS_FILE") from None
        if grant is None:
            if self._is_open and scope == "evaluation":
                return ANONYMOUS
            raise Unauthenticated("the token is missing or wrong; set PHRASEMILL_TOKEN to one that the server knows")
        if scope not in grant[1]:
            raise PermissionDenied(f"the token of {grant[0]} does not open {scope}; ask the server's operator")
        return grant[0]

    def _teams(self) -> _Grants:
        """The teams' grants. The file is read for each call, so a token can be added or revoked without a restart."""
        if self._file and (content := self._file.read_bytes()) != self._last[0]:
            self._last = (content, _parse(content, self._file))
        return self._last[1]


def _parse(content: bytes, path: Path) -> _Grants:
    try:
        teams = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InvalidInput(f"{path} is not TOML in UTF-8: {error}", "BAD_TOKENS_FILE") from None
    grants: _Grants = {}
    for number, (name, team) in enumerate(teams.items(), 1):
        match team:
            case {"token": token, "services": [*scopes]} if name and all(scope in SCOPES for scope in scopes):
                digest = _digest(checked_token(token, f"the token of {name} in {path}", MIN_TOKEN_CHARACTERS))
                if grants.setdefault(digest, (name, scopes))[0] != name:
                    raise InvalidInput(f"{path}: {name} has another team's token; give it its own", "BAD_TOKENS_FILE")
            case _:
                raise InvalidInput(
                    f"{path}: entry {number} must be a [NAME] table with `token` and `services`, a list of any of "
                    + ", ".join(SCOPES),
                    "BAD_TOKENS_FILE",
                )
    return grants


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
