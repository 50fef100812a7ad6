"""A study as a graph of calls to the services. Equal calls are one piece of work, however many rows need it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from phrasemill.client import Client


@dataclass(frozen=True, eq=False)
class Work:
    """`function(client, *arguments)`. In the arguments, and in lists among them, other work stands for its result."""

    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    @property
    def needs(self) -> list["Work"]:
        return list(_works(self.arguments))

    def given(self, results: "Results") -> list[Any]:
        return [_filled(argument, results) for argument in self.arguments]

    def run(self, client: Client, results: "Results") -> Any:
        return self.function(client, *self.given(results))


Results = Mapping[Work, Any]


class Graph:
    def __init__(self) -> None:
        self._works: dict[Hashable, Work] = {}

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> Work:
        return self._works.setdefault((function, _key(arguments)), Work(name, function, arguments))

    def __iter__(self) -> Iterator[Work]:
        """Each piece comes after those that it needs."""
        return iter(self._works.values())

    def __len__(self) -> int:
        return len(self._works)


def _works(value: Any) -> Iterator[Work]:
    if isinstance(value, Work):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _works(each)


def _filled(value: Any, results: Results) -> Any:
    if isinstance(value, list):
        return [_filled(each, results) for each in value]
    return results[value] if isinstance(value, Work) else value


def _key(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    return value.SerializeToString(deterministic=True) if isinstance(value, Message) else value
