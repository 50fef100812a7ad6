"""Checking callers' lists of texts, so that a slip gets a plain error and not one from protobuf."""

from collections.abc import Iterable, Iterator, Mapping

from phrasemill.core.errors import InvalidInput


def checked(name: str, texts: Iterable[str], may_be_empty: bool = False) -> Iterator[str]:
    """`texts`, which must be strings that UTF-8 can encode."""
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InvalidInput(f"{name} must be a list of strings, not a {type(texts).__name__}", "NOT_TEXT")
    number = 0
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InvalidInput(f"{name}, item {number:,}: a {type(text).__name__}, not a string", "NOT_TEXT")
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                raise InvalidInput(f"{name}, item {number:,}: a lone surrogate; remove it", "NOT_TEXT") from None
        yield text
    if not (number or may_be_empty):
        raise InvalidInput(f"{name} is empty; give at least one line of text", "EMPTY_INPUT")
