"""Compiles METEOR's table of 5.3 million paraphrases, once, into a trie that each process memory-maps."""

import gzip
import itertools
import logging
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from phrasemill.core.errors import CannotProceed
from phrasemill.core.settings import cache_folder
from phrasemill.evaluation.meteor import resources
from phrasemill.evaluation.meteor.lexicon import numbering, numbers, starts

_FORMAT = 1
_HEADER = 6  # a checksum of all that follows, then the length of each of five arrays

log = logging.getLogger(__name__)


class Table(NamedTuple):
    """A trie of phrases, numbered breadth first: a one-word phrase has its word's number."""

    last_word: NDArray[np.int32]  # ascending among siblings
    child_starts: NDArray[np.int32]
    paraphrase_starts: NDArray[np.int32]
    paraphrases: NDArray[np.int32]  # each phrase's, in the file's order and with its repeats


def load() -> tuple[list[str], Table]:
    """Return the table's words and the table, compiling it if the cache holds no sound copy."""
    name = f"paraphrase-en-{resources.SHA256[resources.PARAPHRASES][:12]}-v{_FORMAT}.bin"
    try:
        path = cache_folder() / "meteor" / name
        if found := _read(path):
            return found
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if found := _read(path):  # another process compiled it meanwhile
                return found
            source = resources.locate(resources.PARAPHRASES)
            log.info("Compiling METEOR's paraphrase table, once, into %s", path)
            compiled = compile_table(source)
            _write(path, *compiled)
            return _read(path) or compiled  # mapped, so shared, and of the type the kernels are compiled for
    except OSError as error:
        raise CannotProceed(
            f"METEOR cannot keep its paraphrase table in the cache ({error}): "
            "point PHRASEMILL_CACHE at a writable folder with 100 MB free"
        ) from error


def compile_table(source: Path) -> tuple[list[str], Table]:
    """Compile a gzipped file of three-line entries: a probability, a phrase, its paraphrase."""
    phrases: defaultdict[bytes, int] = numbering()
    blocks = [np.stack([numbers(lines[1::3], phrases), numbers(lines[2::3], phrases)]) for lines in _entries(source)]
    texts = list(phrases)
    del phrases
    words: defaultdict[bytes, int] = numbering()
    spelling = numbers(itertools.chain.from_iterable(map(bytes.split, texts)), words)
    lengths = np.fromiter(map(len, map(bytes.split, texts)), np.int32)
    del texts

    node_of, last_word, child_starts = _trie(spelling, lengths, len(words))
    phrase, paraphrase = node_of[np.concatenate(blocks, axis=1)]
    paraphrase_starts = starts(np.bincount(phrase, minlength=len(last_word)))
    paraphrases = paraphrase[np.argsort(phrase, kind="stable")]
    table = Table(last_word, child_starts, paraphrase_starts.astype(np.int32), paraphrases)
    return [word.decode() for word in words], table


def _entries(source: Path) -> Iterator[list[bytes]]:
    """Yield the file's lines in batches of whole entries."""
    with gzip.open(source) as file:
        rest = b""
        while block := file.read(1 << 22):
            lines = (rest + block).split(b"\n")
            whole = (len(lines) - 1) // 3 * 3
            rest = b"\n".join(lines[whole:])
            yield lines[:whole]


def _trie(
    spelling: NDArray[np.int32], lengths: NDArray[np.int32], words: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Return each phrase's node, each node's last word, and where its children start."""
    first = starts(lengths)[:-1]
    node_of = spelling[first]
    edges = [np.arange(words)]  # each is its parent * words + its word; one-word nodes have none
    for depth in range(1, lengths.max()):
        longer = np.flatnonzero(lengths > depth)
        steps = node_of[longer].astype(np.int64) * words + spelling[first[longer] + depth]
        level, position = np.unique(steps, return_inverse=True)
        node_of[longer] = sum(map(len, edges)) + position
        edges.append(level)
    parent, last_word = np.divmod(np.concatenate(edges), words)
    child_starts = words + starts(np.bincount(parent[words:], minlength=len(parent)))
    return node_of, last_word.astype(np.int32), child_starts.astype(np.int32)


def _write(path: Path, words: list[str], table: Table) -> None:
    """Publish the file atomically. The caller holds the lock, so the draft is its own."""
    text = " ".join(words).encode()
    arrays = [np.frombuffer(text + b" " * (-len(text) % 4), np.int32), *table]
    cells = np.concatenate([[0, *map(len, arrays)], *arrays], dtype=np.int32)
    cells[0] = _checksum(cells)
    draft = path.with_suffix(".draft")
    try:
        draft.write_bytes(cells.data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(path: Path) -> tuple[list[str], Table] | None:
    """Map the file, or return None if it is absent or damaged: the kernels trust its indices."""
    try:
        cells = np.asarray(np.memmap(path, np.int32, mode="r"))
    except (FileNotFoundError, ValueError):
        return None
    if len(cells) <= _HEADER or cells[0] != _checksum(cells):
        return None
    text, *arrays = np.split(cells[_HEADER:], np.cumsum(cells[1 : _HEADER - 1]))
    return [word.decode() for word in text.tobytes().split()], Table(*arrays)


def _checksum(cells: NDArray[np.int32]) -> int:
    return zlib.crc32(cells[1:].data) >> 1
