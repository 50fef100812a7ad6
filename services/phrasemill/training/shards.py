"""A corpus, tokenised once into memory-mapped arrays. A group is stored once and read as any of its ordered pairs."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from phrasemill.core import corpus
from phrasemill.core.errors import check_version
from phrasemill.nn import card as cards
from phrasemill.nn.batch import Batch, Integers, Sequences, to_device
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import fault
from phrasemill.training.privacy import stand_ins

# Beside the tokens, running totals from 0: of tokens by text, and of texts and of examples by group.
_TOTALS = ("text_starts", "group_starts", "example_starts")
_STAND_INS = "stand_ins"
"""A byte for each token, which says whether it is part of a stand-in. Only a corpus under the rules has this file."""
_IN_ORDER = 4096
_COUNTED_TOKENS = 2**22
FORMAT_VERSION = 1
COUNTS = "counts.json"
"""Written last, so it marks a finished folder."""


def write(path: Path, model: SavedModel, folder: Path) -> Iterator[int]:
    """Tokenise a corpus file into `folder`, and yield the number of rows done as it goes."""
    folder.mkdir(exist_ok=True)
    pairs = model.card.task == cards.PARAPHRASE
    left_out: Counter[str] = Counter()
    totals, rows, target_tokens = dict.fromkeys(_TOTALS, 0), 0, 0
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in ("tokens", *_TOTALS)}
        for name in _TOTALS:
            files[name].write(np.int64(0).tobytes())
        spans = stand_ins.read_spans(path)
        marks = stack.enter_context((folder / _STAND_INS).open("wb")) if spans is not None else None
        for batch in corpus.read_groups(path):
            encoded = list(_encode(batch, model, left_out))
            if spans is not None and marks:
                marks.write(_marked(batch, encoded, list(itertools.islice(spans, len(batch))), model))
            groups = [group for group in encoded if len(group) > pairs]
            texts = list(itertools.chain.from_iterable(groups))
            lengths, sizes = (np.fromiter(map(len, each), np.int64) for each in (texts, groups))
            uses = sizes - 1 if pairs else np.ones_like(sizes)
            files["tokens"].write(np.fromiter(itertools.chain.from_iterable(texts), _token_type(model)).tobytes())
            for name, counts in zip(_TOTALS, (lengths, sizes, sizes * uses), strict=True):
                files[name].write((totals[name] + counts.cumsum()).tobytes())
                totals[name] += int(counts.sum())
            target_tokens += int(lengths @ uses.repeat(sizes))
            yield (rows := rows + len(batch))
    summary = {"format_version": FORMAT_VERSION, "target_tokens": target_tokens, "left_out": left_out}
    (folder / COUNTS).write_text(json.dumps(summary))


def _encode(groups: list[list[str]], model: SavedModel, left_out: Counter[str]) -> Iterator[list[list[int]]]:
    encoded = iter(model.tokenizer.encode([text for group in groups for text in group]))
    limit = model.card.shape.max_tokens
    for group in groups:
        kept = []
        for tokens in itertools.islice(encoded, len(group)):
            if reason := fault(tokens, limit):
                left_out[reason] += 1
            elif tokens:
                kept.append(tokens)
        yield kept


def _marked(
    queries: list[list[str]], encoded: list[list[list[int]]], spans: list[stand_ins.Spans], model: SavedModel
) -> bytes:
    """For each token of the queries that were kept, whether it overlaps a stand-in."""
    marks = [bytes(len(kept[0])) if kept else b"" for kept in encoded]
    rows = [row for row, kept in enumerate(encoded) if kept and spans[row]]
    for row, tokens in zip(rows, model.tokenizer.token_spans([queries[row][0] for row in rows]), strict=True):
        marks[row] = bytes(any(first < end and start < last for start, end in spans[row]) for first, last in tokens)
    return b"".join(marks)


def _token_type(model: SavedModel) -> type[np.integer[Any]]:
    return np.uint16 if model.card.shape.vocabulary <= 2**16 else np.int32


class Examples:
    """A tokenised corpus, indexed by example number. An example is a query, or one ordered pair of a group."""

    def __init__(self, folder: Path, model: SavedModel) -> None:
        counts = json.loads((folder / COUNTS).read_text())
        check_version("this job's saved work", counts.get("format_version", 1), FORMAT_VERSION)
        self.target_tokens: int = counts["target_tokens"]
        self.left_out: dict[str, int] = counts["left_out"]
        self._tokens = _mapped(folder / "tokens", _token_type(model))
        self._texts, self.groups, self._examples = (_mapped(folder / name, np.int64) for name in _TOTALS)
        """`groups` has the number of each group's first text, and at its end the number of texts."""
        self._stand_ins = _mapped(folder / _STAND_INS, np.uint8) if (folder / _STAND_INS).exists() else None
        self._tokenizer = model.tokenizer
        self._pairs = model.card.task == cards.PARAPHRASE

    def __len__(self) -> int:
        return int(self._examples[-1])

    def lengths(self, examples: Integers) -> tuple[Integers, Integers]:
        """The number of source tokens and of target tokens in each example."""
        source, target = self._locate(examples)
        return np.zeros_like(target) if source is None else self._lengths(source), self._lengths(target)

    def batch(self, examples: Integers, device: torch.device) -> Batch:
        source, target = self._locate(examples)
        sources = None if source is None else self._sequences(source, device)
        return Batch.of(sources, self._sequences(target, device), self._tokenizer.special.start)

    def stand_ins(self, examples: Integers) -> NDArray[np.bool_] | None:
        """Whether each label of the batch is part of a stand-in for a rare word. None if the corpus marks none."""
        return None if self._stand_ins is None else self._stand_ins[self._places(examples)].astype(bool)

    def token_counts(self, vocabulary: int) -> Integers:
        """How often each token occurs in the corpus or, if that is large, in evenly spaced places of it."""
        return np.bincount(self._tokens[:: 1 + len(self._tokens) // _COUNTED_TOKENS], minlength=vocabulary)

    def in_order(self, device: torch.device) -> Iterator[Batch]:
        for first in range(0, len(self), _IN_ORDER):
            yield self.batch(np.arange(first, min(first + _IN_ORDER, len(self))), device)

    def characters(self, examples: Integers) -> int:
        """The targets' characters, and one more for each one's end."""
        targets = [
            self._tokens[self._texts[text] : self._texts[text + 1]].tolist() for text in self._locate(examples)[1]
        ]
        return sum(len(text) + 1 for text in self._tokenizer.decode(targets))

    def _locate(self, examples: Integers) -> tuple[Integers | None, Integers]:
        if not self._pairs:
            return None, examples
        group = np.searchsorted(self._examples, examples, side="right") - 1
        first = self.groups[group]
        source, other = np.divmod(examples - self._examples[group], self.groups[group + 1] - first - 1)
        return first + source, first + other + (other >= source)

    def _lengths(self, texts: Integers) -> Integers:
        lengths: Integers = self._texts[texts + 1] - self._texts[texts]
        return lengths

    def _places(self, texts: Integers) -> Integers:
        lengths = self._lengths(texts)
        places: Integers = np.arange(lengths.sum()) + (self._texts[texts + 1] - lengths.cumsum()).repeat(lengths)
        return places

    def _sequences(self, texts: Integers, device: torch.device) -> Sequences:
        return Sequences(to_device(self._tokens[self._places(texts)].astype(np.int64), device), self._lengths(texts))


def _mapped(path: Path, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)
