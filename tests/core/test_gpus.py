import subprocess
import sys
import warnings

import pytest
import torch

from phrasemill.core import gpus
from phrasemill.core.errors import Cancelled, CannotProceed, explain

TRAIN = """
import sys
from phrasemill.core import gpus
with gpus.reserved(1, sys.exit) as mine:
    print(*mine, flush=True)
    sys.stdin.read()
"""


def give_up():
    raise Cancelled("it had to wait")


@pytest.fixture
def usable(three_gpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    yield
    torch.backends.cuda.enable_cudnn_sdp(True)
    torch.backends.python_native.triton.enabled = True


def test_two_commands_take_different_gpus_and_a_killed_one_frees_its_own(three_gpus, monkeypatch, tmp_path):
    monkeypatch.setenv("PHRASEMILL_HOME", str(tmp_path / "another"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TRAIN], **pipes) as other:
        assert other.stdout.readline() == "GPU-a\n"
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")  # The same GPUs, by index.
        with gpus.reserved(1, give_up) as mine:
            assert mine == ["1"]
        with pytest.raises(Cancelled), gpus.reserved(2, give_up):
            pass
        other.kill()
    with gpus.reserved(2, give_up) as both:
        assert both == ["0", "1"]


def test_inference_and_training_keep_apart_while_they_can(usable):
    with gpus.reserved(1, give_up):
        assert gpus.choose_device() == torch.device("cuda", 1)
        with gpus.reserved(1, give_up) as second, gpus.reserved(1, give_up) as last:
            assert (second, last) == (["GPU-c"], ["GPU-b"])
    assert gpus.choose_device().index == 1  # All of a process's models stay together.


def test_inference_never_waits_for_a_training(usable):
    with gpus.reserved(3, give_up):
        assert gpus.choose_device() == torch.device("cuda", 0)


@pytest.mark.parametrize("can_compile", [False, True])
def test_attention_avoids_cudnn_and_products_need_no_missing_compiler(usable, can_compile, monkeypatch):
    monkeypatch.setattr(gpus, "_can_compile", lambda: can_compile)
    gpus.choose_device()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.python_native.triton.enabled == can_compile


def test_an_old_driver_is_named(monkeypatch):
    def is_available():
        warnings.warn("CUDA initialization: The NVIDIA driver is too old (found version 12020). Update", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    with pytest.raises(CannotProceed, match=r"too old \(found version 12020\)\); install"):
        gpus.reserved_device("cuda")


def test_a_cpu_build_of_torch_has_no_gpus(three_gpus, monkeypatch):
    monkeypatch.setattr(gpus.importlib.metadata, "version", lambda _: "2.13.0+cpu")
    assert gpus.visible() == []


@pytest.mark.parametrize(
    "raised",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_full_gpu_is_named(raised):
    error = explain(raised)
    assert (error.code, error.reason) == ("RESOURCE_EXHAUSTED", "OUT_OF_MEMORY")
    assert "the GPU ran out of memory" in str(error)


@pytest.mark.parametrize(("given", "names"), [("NoDevFiles", []), ("none", []), ("1, GPU-a,-1,2", ["1", "GPU-a"])])
def test_the_visible_gpus_end_at_the_first_entry_that_names_none(three_gpus, monkeypatch, given, names):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", given)
    assert gpus.visible() == names
