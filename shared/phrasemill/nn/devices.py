"""The precision and the sizes of work that suit a device."""

import os
from typing import Any

import torch

_CACHE_SCORES = 2**19


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    if name == "auto":
        # Where bfloat16 is emulated, it is slower than float32.
        cuda = device.type == "cuda"
        native = (
            torch.cuda.is_bf16_supported(including_emulation=False) if cuda else torch.cpu._is_avx512_bf16_supported()
        )
        name = "bfloat16" if native else "float32"
    return torch.bfloat16 if name == "bfloat16" else torch.float32


def limit_kernel_cache() -> None:
    """Shrink oneDNN's kernel cache, before work whose sizes keep changing. Its 1,024 kernels can fill gigabytes."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")


def run_rnn(layer: torch.nn.Module, inputs: torch.Tensor, memory: Any = None) -> Any:
    """Run a recurrent layer, in float32 on CUDA. Autocast would use float16 there, where small gradients vanish."""
    if not (inputs.is_cuda and torch.is_autocast_enabled("cuda")):
        return layer(inputs, memory)
    with torch.autocast("cuda", enabled=False):
        return layer(inputs.float(), memory)


def cache_sized(scores: torch.Tensor) -> list[slice]:
    """Runs of rows that stay in a processor's cache while several operations pass over them. A GPU takes all."""
    rows = len(scores) if scores.is_cuda else max(1, _CACHE_SCORES // scores.shape[1])
    return [slice(first, first + rows) for first in range(0, len(scores), rows)]


def round_up(size: int, bits: int) -> int:
    """Round `size` up to a number with at most `bits` significant bits."""
    unit = 1 << max(0, size.bit_length() - bits)
    return -(-size // unit) * unit
