"""Choosing between the CPU and a GPU. Importing this module does not import torch."""

from typing import TYPE_CHECKING

from phrasemill.core.errors import CannotProceed

if TYPE_CHECKING:
    import torch


def wants_gpu(device: str, has_gpu: bool) -> bool:
    """Whether the option `device`, which is `auto`, `cpu` or `cuda`, asks for a GPU."""
    return device == "cuda" or (device == "auto" and has_gpu)


def choose_device(device: str = "auto") -> "torch.device":
    """The torch device that this process computes on."""
    import torch

    if not wants_gpu(device, torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise CannotProceed("device is cuda, but torch finds no GPU; use device=cpu or a CUDA build", "NO_GPU")
    return torch.device("cuda", torch.cuda.current_device())
