"""Checks the template of a load test's requests. No message quotes it, since it may hold a secret.

Prefect stores recipes and people share a run's files, so a credential must be written as `${NAME}`. The load tool fills
that in from its own environment.
"""

import json
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, urlsplit

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import WITHHELD
from phrasemill.v1.traffic_files_pb2 import TrafficFiles

PLACEHOLDER = re.compile(r"\{(query|user)\}")
_VARIABLE = r"\$\{[A-Z_][A-Z0-9_]*\}"
_CREDENTIAL = r"(?:api[-_]?key|access[-_]?(?:key|token)|password|secret)"
_CREDENTIAL_NAME = re.compile(rf"(?i).*(?:{_CREDENTIAL}|token|authorization|cookie|signature)|(?:.*[-_])?(?:key|auth)")
_JSON, _FORM = "application/json", "application/x-www-form-urlencoded"
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)
_KEPT_IN_URL = "%/:?@[]!$&'()*+,;="


class RequestTemplate:
    """`url` and `body` are lists, in which pieces of the template alternate with the names of its placeholders."""

    def __init__(self, options: TrafficFiles, prefix: str = "") -> None:
        self._prefix = prefix
        for name, values in (("url", [options.url]), ("body", [options.body]), ("headers", list(options.headers))):
            if WITHHELD in values:
                raise self._invalid(name, f"is {WITHHELD}, which a report shows in its place; put yours back")
        if re.search(r"\$\{(query|user)\}", options.url + options.body):
            raise self._invalid("url", "or body has a $ before a placeholder, which would be sent too; take it out")
        if re.search(rf'{_VARIABLE}|(?i:{_CREDENTIAL})"?\s*[:=]', options.body):
            raise self._invalid("body", "may hold no credential and no ${NAME}; send it in a header, as ${NAME}")
        self.method = options.method or ("POST" if options.body else "GET")
        self.url = self._url(options.url)
        self.body = PLACEHOLDER.split(options.body) if options.body else []
        self.headers = self._headers(list(options.headers))
        self.is_json = bool(options.body) and self._is_json(options.body)
        if "query" not in (*self.url[1::2], *self.body[1::2]):
            raise self._invalid("url", "has no {query}, and nor has the body; put it where the query goes")

    def _url(self, url: str) -> list[str]:
        example = "http://localhost:8080/search?q={query}"
        try:
            parts = urlsplit(url := url.strip())
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or "{" in parts.netloc.rpartition("@")[2]:
            raise self._invalid("url", f"must be a whole address with no placeholder in its host, such as {example}")
        if "#" in url:
            raise self._invalid("url", "has a #, after which nothing is sent; write it as %23")
        self._refuse_credentials("url", [("password", parts.password or ""), *parse_qsl(parts.query)])
        pieces = PLACEHOLDER.split(url)
        pieces[::2] = map(_quoted, pieces[::2])
        return pieces

    def _headers(self, lines: list[str]) -> dict[str, str]:
        headers: dict[str, str] = {}
        for number, line in enumerate(lines, 1):
            if not (found := _HEADER.fullmatch(line.strip())) or PLACEHOLDER.search(line):
                raise self._invalid("headers", f"takes `Name: value` in ASCII, with no placeholder; fix item {number}")
            if (name := found[1].title()) in headers:
                raise self._invalid("headers", f"has {name} twice; join the values in one")
            headers[name] = found[2]
        self._refuse_credentials("headers", headers.items())
        return headers

    def _refuse_credentials(self, option: str, named_values: Iterable[tuple[str, str]]) -> None:
        for name, value in named_values:
            if (
                value
                and _CREDENTIAL_NAME.fullmatch(name)
                and not re.search(f"{_VARIABLE}|{PLACEHOLDER.pattern}", value)
            ):
                fix = "write ${NAME} in its place, and set NAME in the load tool's environment"
                raise self._invalid(option, f"seems to hold a credential, which the recipe would store; {fix}")

    def _is_json(self, body: str) -> bool:
        """Whether the body is JSON and not a form. It gets its Content-Type, unless the headers have one."""
        looks_like_json = PLACEHOLDER.sub("x", body).lstrip().startswith(("{", "["))
        content_type = self.headers.setdefault("Content-Type", _JSON if looks_like_json else _FORM).lower()
        if content_type.startswith(_FORM) and re.fullmatch(r"[!-~]*=[!-~]*", body):
            return False
        try:
            json.loads(PLACEHOLDER.sub(r'\\" ', body))  # An escaped quote parses only inside a string.
            if "json" in content_type:
                return True
        except (ValueError, RecursionError):
            pass
        kinds = 'JSON with each placeholder inside quotes, as {"q": "{query}"} is, or a form, as q={query}&rows=10 is'
        raise self._invalid("body", f"must be {kinds}, and any Content-Type must agree")

    def _invalid(self, name: str, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._prefix}{name} {problem}", "INVALID_OPTION")


def _quoted(piece: str) -> str:
    """A piece of a URL, with what a URL may not hold percent-encoded, but for its variables."""
    parts = re.split(f"({_VARIABLE})", piece)
    return "".join(part if place % 2 else quote(part, _KEPT_IN_URL) for place, part in enumerate(parts))
