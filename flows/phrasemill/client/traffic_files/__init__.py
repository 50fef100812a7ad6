"""Writes traffic as files that load tools take as they are.

Traffic is a stream of polars frames with `time`, `user` and `text`, in time order. It is read once, and memory grows
only with the distinct queries. polars is imported only to write, so that checking the options is quick.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING

from phrasemill.client.traffic_files.templates import RequestTemplate
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import Options, build, resolve
from phrasemill.v1.traffic_files_pb2 import TrafficFiles

if TYPE_CHECKING:
    import polars as pl

FILES = {
    "text": "traffic.txt",
    "csv": "traffic.csv",
    "jsonl": "traffic.jsonl",
    "ubi": "ubi.ndjson",
    "k6": "k6.jsonl",
    "k6-script": "k6.js",
    "vegeta": "vegeta.jsonl",
    "rally": "weights.csv",
    "autocomplete": "suggestions.txt",
    "query-set": "query-set.csv",
}
"""The name of each format's file."""
TEMPLATED = ("k6", "k6-script", "vegeta")
"""The formats whose files hold the URL, the body or the headers."""


def check(options: Options[TrafficFiles], prefix: str = "") -> TrafficFiles:
    """The options with their defaults. It raises on a bad one, whose name in the message starts with `prefix`."""
    checked = resolve(build(TrafficFiles, options), prefix)
    if any(name in TEMPLATED for name in checked.formats):
        RequestTemplate(checked, prefix)
    elif checked.url or checked.body or checked.method or checked.headers:
        fix = f"ask for one of them, as with {prefix}formats=text,csv,k6"
        raise InvalidInput(f"only k6 and vegeta use a url, body, method or headers; {fix}", "INVALID_OPTION")
    return checked


def names(options: Options[TrafficFiles]) -> list[str]:
    """The files that `write_folder` writes."""
    return [FILES[name] for name in _formats(check(options))]


def write_folder(frames: Iterable["pl.DataFrame"], folder: Path, options: Options[TrafficFiles] = None) -> None:
    """Write every format of the options, in one pass. For files that appear whole, give it an `atomic_folder`."""
    from phrasemill.client.traffic_files.writing import write

    checked = check(options)
    with ExitStack() as stack:
        streams = {name: stack.enter_context((folder / FILES[name]).open("wb")) for name in _formats(checked)}
        write(frames, streams, checked)


def write_stream(
    frames: Iterable["pl.DataFrame"], stream: IO[bytes], name: str, options: Options[TrafficFiles] = None
) -> None:
    """Write the one format `name`, whatever the options' `formats` are."""
    from phrasemill.client.traffic_files.writing import write

    chosen = build(TrafficFiles, options)
    chosen.formats[:] = [name]
    write(frames, {name: stream}, check(chosen))


def _formats(options: TrafficFiles) -> list[str]:
    wanted = {*options.formats, *(["k6-script"] if "k6" in options.formats else [])}
    return [name for name in FILES if name in wanted]
