"""Choosing between the CPU and a GPU, and sharing a machine's GPUs. Importing this module does not import torch.

Each GPU has two lock files, which all of a user's processes see, and which the system frees when a process ends. A
training holds one alone. Every process that has loaded a model for inference shares the other.
"""

import functools
import importlib.metadata
import itertools
import os
import re
import shutil
import socket
import subprocess
import sysconfig
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from phrasemill.core import scratch, settings
from phrasemill.core.errors import CannotProceed

if TYPE_CHECKING:
    import torch

_POLL_SECONDS = 0.5
_NAME = re.compile(r"\d|GPU-|MIG-")
"""CUDA reads CUDA_VISIBLE_DEVICES up to the first other entry, such as `-1` or Slurm's `NoDevFiles`."""
_until_exit = ExitStack()


def wants_gpu(device: str, has_gpu: bool) -> bool:
    """Whether the option `device`, which is `auto`, `cpu` or `cuda`, asks for a GPU."""
    return device == "cuda" or (device == "auto" and has_gpu)


def choose_device() -> "torch.device":
    """The device for all of this process's inference: the least busy GPU, or the CPU if torch can use none."""
    import torch

    if not torch.cuda.is_available():
        return torch.device("cpu")
    _configure_cuda()
    return torch.device("cuda", _least_busy(tuple(visible()[: torch.cuda.device_count()])))


def reserved_device(kind: str) -> "torch.device":
    """The `cpu` or `cuda` device that was reserved for this process. A GPU that torch cannot use is an error."""
    import torch

    if kind == "cpu":
        return torch.device("cpu")
    with warnings.catch_warnings(record=True) as caught:  # Torch gives the reason, such as an old driver, as a warning.
        warnings.simplefilter("always")
        is_usable = torch.cuda.is_available()
    if not is_usable:
        built = f"this build needs a driver for CUDA {torch.version.cuda}" if torch.version.cuda else "it has no CUDA"
        cause = str(caught[0].message).partition(". ")[0][:200] if caught else built
        raise CannotProceed(
            f"torch cannot use a GPU ({cause}); install a torch that suits the driver, or set device=cpu", "NO_GPU"
        )
    _configure_cuda()
    return torch.device("cuda", torch.cuda.current_device())


def hide() -> None:
    """Keep this process to the CPU, as Ray reserved no GPU for it. Call it before anything has opened CUDA."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


@contextmanager
def reserved(count: int, waiting: Callable[[], None]) -> Iterator[list[str]]:
    """Reserve `count` of the visible GPUs for training, or all if there are fewer. `waiting` is polled, and may raise.

    It waits only for other trainings. A GPU that serves inference is taken last, since a server never leaves it.
    """
    names = visible()
    with ExitStack() as held:
        while True:
            with _open("choosing") as turn:
                scratch.lock(turn)
                free = [name for name in names if not _is_held(name, "training")]
                if len(free) >= min(count, len(names)):
                    mine = sorted(free, key=lambda name: _is_held(name, "inference"))[:count]
                    for name in mine:
                        scratch.lock(held.enter_context(_open("training", name)))
                    break
            waiting()
            time.sleep(_POLL_SECONDS)
        yield mine


def visible() -> list[str]:
    """The GPUs' names for CUDA_VISIBLE_DEVICES, found without torch. There are none for torch's CPU build."""
    if _is_cpu_build():
        return []
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return _installed()
    return list(itertools.takewhile(_NAME.match, given.replace(" ", "").split(",")))


@functools.cache
def _least_busy(names: tuple[str, ...]) -> int:
    """The index of a GPU that trains nothing and, if possible, serves nobody. If all are training, one is shared."""
    if not names:
        return 0
    with _open("choosing") as turn:
        scratch.lock(turn)
        best = min(names, key=lambda name: (_is_held(name, "training"), _is_held(name, "inference")))
        scratch.lock(_until_exit.enter_context(_open("inference", best)), shared=True)
    return names.index(best)


def _is_held(name: str, use: str) -> bool:
    with _open(use, name) as file:
        try:
            scratch.lock(file, wait=False)
        except BlockingIOError:
            return True
    return False


def _open(use: str, name: str = "") -> IO[bytes]:
    """A lock file. A GPU has the same one under its index and its UUID, and machines may share the folder."""
    uuids = dict(enumerate(_installed()))
    gpu = uuids.get(int(name), name) if name.isdecimal() else name.replace("/", "-")
    folder = settings.private_folder(settings.cache_folder() / "gpus")
    return (folder / f"{socket.gethostname()}.{gpu}.{use}").open("ab")


@functools.cache
def _installed() -> list[str]:
    try:
        command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []


@functools.cache
def _is_cpu_build() -> bool:
    return importlib.metadata.version("torch").endswith("+cpu")


@functools.cache
def _configure_cuda() -> None:
    """Turn off two of torch's defaults that do not suit short texts, or a machine without a compiler."""
    import torch

    # On Hopper and later, attention goes to cuDNN, which builds a plan for each shape. Ours change at most steps.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # From torch 2.13, some eager products are Triton kernels, which are compiled at their first use.
    if hasattr(torch.backends, "python_native") and not _can_compile():
        torch.backends.python_native.triton.enabled = False  # type: ignore[attr-defined]


def _can_compile() -> bool:
    """Whether there is what Triton needs: a C compiler, and Python's headers."""
    has_compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    return bool(has_compiler) and Path(sysconfig.get_path("include"), "Python.h").exists()
