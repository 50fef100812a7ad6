"""The PyTorch back end, which samples and searches with any architecture, through the model contract."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from phrasemill.core import gpus
from phrasemill.nn import devices
from phrasemill.nn.batch import Sequences
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.nn.saved import SavedModel, weights_of
from phrasemill.nn.search import Sampling, beam_search, sample
from phrasemill.nn.stepping import Pace

_BATCH_ROWS = 256
_CPU_CACHE_BYTES = 2**32

devices.limit_kernel_cache()


class TorchBackend:
    lanes = 1

    def __init__(self, folder: Path, precision: str) -> None:
        saved = SavedModel.load(folder)
        device = gpus.choose_device()
        self._model = saved.model.to(device)
        if precision != "auto" or self._model.gains_from_bfloat16:
            self._model.to(devices.choose_precision(precision, device))
        if os.environ.get("PHRASEMILL_COMPILE") == "1":
            self._model.compile_steps()
        graphs = device.type == "cuda" and os.environ.get("PHRASEMILL_CUDA_GRAPHS") == "1"
        self._pace = Pace.GRAPHS if graphs else Pace.of(device)
        self.device, self._end = device, saved.card.special_tokens.end
        self.bytes = sum(tensor.nbytes for tensor in weights_of(self._model).values())

    def batch_rows(self, on_a_cpu: int) -> int:
        """How many rows to sample at once: more on a GPU, and few enough that the attention cache fits in memory."""
        shape, device = self._model.shape, self._model.device
        gpu = device.type == "cuda"
        budget = torch.cuda.get_device_properties(device).total_memory // 8 if gpu else _CPU_CACHE_BYTES
        row = 2 * shape.layers * shape.width * shape.max_tokens * next(self._model.parameters()).itemsize
        return max(1, min(on_a_cpu * (8 if gpu else 1), budget // max(1, row)))

    def search(
        self, sources: Sequence[list[int]], prefix: list[int], beams: int, limits: list[int], check: Callable[[], None]
    ) -> list[list[Hypothesis]]:
        found: list[list[Hypothesis]] = []
        size = max(1, self.batch_rows(_BATCH_ROWS) // beams)
        for first in range(0, len(sources), size):
            batch = Sequences.of(sources[first : first + size], self._model.device)
            its_limits = limits[first : first + size]
            found += beam_search(self._model, batch, prefix, self._end, beams, its_limits, check, self._pace)
        return found

    def samples(
        self,
        sources: Sequence[list[int]],
        prefix: list[int],
        limits: list[int],
        sampling: Sampling,
        seed: int,
        check: Callable[[], None],
    ) -> list[list[int] | None]:
        """One sample for each source, or None if it did not end."""
        model, size, found = self._model, self.batch_rows(_BATCH_ROWS), []
        generator = torch.Generator(model.device).manual_seed(seed)
        for first in range(0, len(sources), size):
            batch, limit = Sequences.of(sources[first : first + size], model.device), max(limits[first : first + size])
            found += sample(model, prefix, self._end, len(batch), limit, sampling, generator, check, self._pace, batch)
        return found

    def sampler(
        self, prefix: list[int], limit: int, sampling: Sampling, seed: int, check: Callable[[], None]
    ) -> Callable[[int], list[list[int] | None]]:
        """A function that draws the next so many samples."""
        generator = torch.Generator(self._model.device).manual_seed(seed)
        return lambda count: sample(
            self._model, prefix, self._end, count, limit, sampling, generator, check, self._pace
        )
