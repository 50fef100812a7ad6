"""Reads the text files that commands such as `score` and `assess` take directly, and warns if one seems misread."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.cli.common import note, say_read
from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import read_lines
from phrasemill.core.readers.formats import unguarded

if TYPE_CHECKING:
    from phrasemill.v1.cleaning_pb2 import ReadOptions

_HEAD_LINES = 100


def read_options(settings: Iterable[str]) -> tuple["ReadOptions", list[str]]:
    """The options that the settings under `read.` give, and the other settings."""
    from phrasemill.core import options
    from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

    of_reading, others = options.partition(settings, ["read"])
    return options.build(QueryCleaningOptions, settings=of_reading).read, others


def column_of_texts(path: str | Path, how: "ReadOptions | None") -> Iterator[str]:
    """The texts of one of a command's several files, which are seldom laid out alike."""
    from phrasemill.core.readers import read_texts

    try:
        yield from read_texts(path, how, on_read=lambda reading: say_read([reading]))
    except InvalidInput as error:
        if error.reason == "INVALID_OPTION" or "read." not in str(error) or "read.only" in str(error):
            raise
        raise InvalidInput(f"{error}; for this file alone, add read.only={Path(path).name}", error.reason) from None


def text_lines(path: str, *, are_references: bool = False, has_columns: bool = False) -> Iterator[str]:
    """The lines of a file in which each line is one text. One that seems to hold records is refused or noted.

    `has_columns` says that the caller knows what tabs stand for.
    """
    lines, suffixes = read_lines(path), {suffix.lower() for suffix in Path(path).suffixes[-2:]}
    if ".tsv" in suffixes:
        lines = ("\t".join(map(unguarded, line.split("\t"))) if "'" in line else line for line in lines)
    head = list(itertools.islice(lines, _HEAD_LINES))
    filled, name = [line.strip() for line in head if line.strip()], "standard input" if path == "-" else path
    tabs = sorted(line.count("\t") for line in filled) or [0]
    if suffixes & {".json", ".jsonl", ".ndjson"} and "".join(filled[:1]).startswith(("{", "[", '"')):
        fix = "take the texts out, as `jq -r .text` does, or rename the file to use the JSON itself"
        raise InvalidInput(f"{name}: its lines are JSON, not texts; {fix}", "AMBIGUOUS_FILE")
    if 2 * sum(bool(re.match(r'\{\s*".*\}$', line)) for line in filled) > len(filled):
        note(f"note: {name}: its lines look like JSON, and each is taken whole as a text")
    elif ".csv" in suffixes and 2 * sum("," in line for line in filled) > len(filled):
        note(f"note: {name}: each line is taken whole as a text, with all its columns, and so is a header")
    elif tabs[(len(tabs) - 1) // 2] and not has_columns:
        if are_references:
            fix = f"add --num-refs {tabs[-1] + 1} if each is a reference, or --num-refs 1 if the tabs are text"
            raise InvalidInput(f"{name}: its lines have tab-separated columns; {fix}", "AMBIGUOUS_FILE")
        note(f"note: {name}: each line is taken whole as a text, with all its columns; `cut -f N` keeps one")
    yield from head
    yield from lines
