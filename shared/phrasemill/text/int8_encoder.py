"""Runs a hub model of BERT's family on CTranslate2, in int8.

That is about four times as fast as torch in float32. The model is converted once, and later runs import no torch.
"""

import functools
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from phrasemill.core import cpus, hub, settings

MAX_TOKENS = 512

_BATCH_TOKENS = 384  # Small batches stay in the processor's cache, and need little padding.
_lock = threading.Lock()


class Encoder:
    def __init__(self, name: str) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self.folder = hub.snapshot(name)
        self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.encode_special_tokens = True  # "</s>" in a text is text.
        self._lanes = cpus.count()
        converted = _converted(self.folder, f"ctranslate2-{ctranslate2.__version__}-{self.folder.name}")
        self._model = ctranslate2.Encoder(str(converted), inter_threads=self._lanes, intra_threads=1)

    def states(self, tokens: Sequence[list[int]]) -> list[NDArray[np.float32]]:
        """The last layer's state of each token of each sequence. Batches run side by side, each on one core."""
        found: dict[int, NDArray[np.float32]] = {}

        def run(rows: list[int]) -> None:
            states = np.array(self._model.forward_batch([tokens[row] for row in rows]).last_hidden_state)
            found.update({row: each[: len(tokens[row])] for row, each in zip(rows, states, strict=True)})

        with ThreadPoolExecutor(self._lanes) as pool:
            list(pool.map(run, _batches(tokens)))
        return [found[row] for row in range(len(tokens))]


def load(name: str) -> Encoder:
    with _lock:
        return _load(name)


_load = functools.cache(Encoder)


def _batches(tokens: Sequence[list[int]]) -> Iterator[list[int]]:
    """Batches of rows of similar lengths, the longest first."""
    order = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
    start = 0
    while start < len(order):
        size = max(1, _BATCH_TOKENS // len(tokens[order[start]]))
        yield order[start : start + size]
        start += size


def _converted(folder: Path, name: str) -> Path:
    target = settings.cache_folder() / name
    with FileLock(target.with_name(f"{name}.lock")):
        if not target.exists():
            from ctranslate2.converters import TransformersConverter
            from transformers.utils import logging

            logging.disable_progress_bar()
            shutil.rmtree(draft := target.with_name(f"{name}.draft"), ignore_errors=True)
            TransformersConverter(str(folder)).convert(str(draft), quantization="int8")
            draft.rename(target)
    return target
