"""Writes generated queries as plain text, CSV, BEIR or TREC topics. Each writer streams."""

import html
import json
from collections.abc import Callable, Iterable, Iterator

from phrasemill.core.readers.formats import guarded


def _text(queries: Iterable[str]) -> Iterator[str]:
    return (f"{query}\n" for query in queries)


def _csv(queries: Iterable[str]) -> Iterator[str]:
    for number, query in enumerate(queries, 1):
        cell = guarded(query).replace('"', '""')
        yield ("id,query\n" if number == 1 else "") + f'{number},"{cell}"\n'


def _beir(queries: Iterable[str]) -> Iterator[str]:
    for number, query in enumerate(queries, 1):
        yield json.dumps({"_id": str(number), "text": query, "metadata": {}}, ensure_ascii=False) + "\n"


def _trec(queries: Iterable[str]) -> Iterator[str]:
    for number, query in enumerate(queries, 1):
        yield f"<top>\n<num> Number: {number}\n<title> {html.escape(query, quote=False)}\n\n"
        yield "<desc> Description:\n\n<narr> Narrative:\n\n</top>\n\n"


FORMATS: dict[str, Callable[[Iterable[str]], Iterator[str]]] = {
    "text": _text,
    "csv": _csv,
    "beir": _beir,
    "trec": _trec,
}
