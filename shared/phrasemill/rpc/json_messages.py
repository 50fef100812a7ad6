"""Reads a message from proto3's JSON, with lists of texts and counts copied in bulk.

`json_format` checks and appends a list's items one by one in Python, which takes several times as long as scoring them.
"""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

M = TypeVar("M", bound=Message)
Route = tuple[str | int, ...]  # field names and list indices, from the top message down

_ITEM_TYPES = {FieldDescriptor.TYPE_STRING: str, FieldDescriptor.TYPE_UINT32: int}


def parse(text: str, message: M) -> M:
    """As `json_format.Parse`, which also raises `ParseError`."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        lists = list(_take_lists(document, message.DESCRIPTOR, ()))
        json_format.ParseDict(document, message)
        for route, items in lists:
            target: Any = message
            for step in route:
                target = target[step] if isinstance(step, int) else getattr(target, step)
            target.extend(items)
    except UnicodeError:
        raise json_format.ParseError("a text holds a lone surrogate") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise json_format.ParseError(str(error)) from None
    return message


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise json_format.ParseError(f"duplicate key {key!r}")
        fields[key] = value
    return fields


def _take_lists(document: Any, descriptor: Any, route: Route) -> Iterator[tuple[Route, list[Any]]]:
    """Remove and yield the lists whose items need no conversion. Anything unusual stays for `json_format` to judge."""
    if not isinstance(document, dict) or descriptor.file.package == "google.protobuf":
        return
    for field in descriptor.fields:
        if len(keys := list({field.name, field.json_name} & document.keys())) != 1:
            continue
        value, below = document[keys[0]], (*route, field.name)
        if not field.is_repeated:
            if field.message_type:
                yield from _take_lists(value, field.message_type, below)
        elif not isinstance(value, list):
            continue
        elif field.message_type:
            for at, item in enumerate(value):
                yield from _take_lists(item, field.message_type, (*below, at))
        elif set(map(type, value)) == {_ITEM_TYPES.get(field.type)}:
            yield below, document.pop(keys[0])
