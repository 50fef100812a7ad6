"""Restricts which teachers (LLMs) a server's callers may name, so that they cannot reach its network or its disk."""

import os
import re

from phrasemill.core.errors import PermissionDenied
from phrasemill.synthesis.endpoint import Endpoint
from phrasemill.v1.synthesis_pb2 import SynthesisOptions

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")


def listed() -> list[str]:
    return [entry.strip() for entry in os.environ.get("PHRASEMILL_TEACHERS", "").split(",") if entry.strip()]


def check(options: SynthesisOptions) -> None:
    """Raise unless the teacher is a hub model, the API key's own address, or listed in PHRASEMILL_TEACHERS."""
    entries = listed()
    if options.base_url:
        endpoint = Endpoint.parse(options.base_url)
        addresses = [Endpoint.parse(entry, "PHRASEMILL_TEACHERS") for entry in entries if "://" in entry]
        allowed = endpoint.is_trusted or endpoint in addresses
    else:
        allowed = "/" not in options.model or options.model in entries or bool(_HUB_NAME.fullmatch(options.model))
    if not allowed:
        fix = "add its address or folder to PHRASEMILL_TEACHERS where the service runs"
        raise PermissionDenied(f"this server may not use that teacher; {fix}", "TEACHER_NOT_ALLOWED")
