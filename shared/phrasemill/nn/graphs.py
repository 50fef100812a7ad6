"""Replays a decoding step as a CUDA graph, which is one launch in place of a hundred or more."""

import threading
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

_capturing = threading.Lock()  # CUDA allows a process one capture at a time.


def capture(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Record the kernels that `work` launches, without running them. The result runs them, on the same memory."""
    graph = torch.cuda.CUDAGraph()
    with _capturing, torch.cuda.device(device), torch.cuda.graph(graph, capture_error_mode="thread_local"):
        work()
    return graph.replay


class Replayed:
    """Calls `step` once as it is, which loads its kernels and settles its shapes, and from then on as a graph.

    The step may replace the tensors, and the lists of tensors, that are attributes of `holders`.
    """

    def __init__(self, step: Callable[[], None], holders: Sequence[object], device: torch.device) -> None:
        self._step, self._holders, self._device = step, holders, device
        self.forget()

    def forget(self) -> None:
        """Start again, since a tensor was replaced outside the step."""
        self._is_warm = False
        self._replay: Callable[[], None] | None = None

    def __call__(self) -> None:
        if not self._is_warm:
            self._step()
            self._is_warm = True
            return
        self._replay = self._replay or capture(self._step_in_place, self._device)
        self._replay()

    def _step_in_place(self) -> None:
        """A graph reads the same addresses each time, so the step's results are copied back over its inputs."""
        before = [{name: _copied(value) for name, value in vars(holder).items()} for holder in self._holders]
        self._step()
        for holder, attributes in zip(self._holders, before, strict=True):
            for name, value in attributes.items():
                for old, new in zip(_tensors(value), _tensors(getattr(holder, name)), strict=True):
                    if new is not old:
                        old.copy_(new)
            vars(holder).update(attributes)


def _copied(value: object) -> object:
    return list(value) if isinstance(value, list) else value


def _tensors(value: object) -> Iterator[Tensor]:
    return (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, Tensor))
