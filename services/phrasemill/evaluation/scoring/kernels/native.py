"""Compiles kernels with numba on first use, and keeps their machine code so that later processes skip numba.

Importing numba and loading from its own cache takes over half a second, far longer than scoring a test set. A kernel
needs no runtime, so it is saved as a plain object file, which llvmlite links in a few milliseconds.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from phrasemill.core.settings import cache_folder
from phrasemill.evaluation.scoring.kernels import adapter
from phrasemill.evaluation.scoring.kernels.adapter import Layout

Parameters = ParamSpec("Parameters")
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ENTRY = "phrasemill_kernel"
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    _unregistered.append(function)
    return function


def kernel(function: Callable[Parameters, None]) -> Callable[Parameters, None]:
    """Run a function of C-contiguous arrays, integers and floats as machine code, without the GIL."""
    helper(function)
    entries: dict[Layout, Callable[..., int]] = {}
    latest: Callable[..., int] | None = None

    @functools.wraps(function)
    def call(*arguments: Any, **_: Any) -> None:
        nonlocal latest
        try:
            if latest and latest(*arguments):
                return
        except ctypes.ArgumentError:  # a float in place of an integer, for example
            pass
        layout = adapter.layout_of(arguments)
        if layout not in entries:
            with _lock:
                entries[layout] = entries.get(layout) or _load(function, layout)
        latest = entries[layout]
        if not entries[layout](*arguments):
            raise RuntimeError(f"{function.__name__} cannot read the arrays of numpy {np.__version__}")

    return call


@functools.cache
def _host() -> tuple[str, str, bytes]:
    """The processor's name and features, and a digest of all that the machine code of every kernel depends on."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    versions = cpu, features, llvm.get_process_triple(), llvmlite.__version__, object.__basicsize__
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return cpu, features, hashlib.sha256(b"".join([repr(versions).encode(), *sources])).digest()


def _load(function: Callable[..., None], layout: Layout) -> Callable[..., int]:
    cpu, features, digest = _host()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu=cpu, features=features, opt=3, jit=True)
    key = hashlib.sha256(digest + repr(layout).encode() + Path(function.__code__.co_filename).read_bytes())
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}.{key.hexdigest()[:24]}.kernel"

    code, compiled = _read(name), None
    if code is None:
        compiled = _compile(function, layout)
        module = _extract(compiled, machine)
        if os.name != "posix" or any(f.is_declaration and not f.name.startswith("llvm.") for f in module.functions):
            # It calls into numba, so it cannot stand alone.
            code = machine.emit_object(
                _parse(adapter.source(layout, f"inttoptr (i64 {compiled.address} to ptr)"), module)
            )
        else:
            module.link_in(_parse(f"declare void @{_ENTRY}()\n{adapter.source(layout, f'@{_ENTRY}')}", module))
            _write(name, code := machine.emit_object(module))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return adapter.bind(engine.get_function_address(adapter.NAME), layout, (engine, compiled))


def _parse(source: str, like: Any) -> Any:
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = like.triple, like.data_layout
    return module


def _compile(function: Callable[..., None], layout: Layout) -> Any:
    """Wrap the kernel in a C function that takes each array as a pointer and its sizes."""
    numba = importlib.import_module("numba")

    while _unregistered:
        numba.extending.register_jitable(forceinline=True, **_OPTIONS)(_unregistered.pop())
    parameters, arguments = {}, []
    for i, (element, dimensions) in enumerate(layout):
        kind, sizes = numba.from_dtype(np.dtype(element)), [f"size{i}_{axis}" for axis in range(dimensions)]
        parameters[f"value{i}"] = numba.types.CPointer(kind) if dimensions else kind
        parameters.update(dict.fromkeys(sizes, numba.types.int64))
        arguments.append(f"carray(value{i}, ({', '.join(sizes)},))" if dimensions else f"value{i}")
    source = f"lambda {', '.join(parameters)}: function({', '.join(arguments)})"
    entry = eval(source, {"__name__": __name__, "function": function, "carray": numba.carray})
    return numba.cfunc(numba.types.void(*parameters.values()))(entry)


def _extract(compiled: Any, machine: Any) -> Any:
    """The C function and what it reaches. Since a kernel never fails, the wrapper's error reporting drops out."""
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = _ENTRY
    for part in (*module.functions, *module.global_variables):
        if not part.is_declaration and part.name != _ENTRY:
            part.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


def _folders() -> Iterator[Path]:
    """As with numba's own cache: the folder that the user chose; or else beside the source, then the user's cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield Path(__file__).parent / "__pycache__"
    with contextlib.suppress(OSError):
        yield cache_folder() / "kernels"


def _read(name: str) -> bytes | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            saved = (folder / name).read_bytes()
            if saved[:32] == hashlib.sha256(saved[32:]).digest():
                return saved[32:]
    return None


def _write(name: str, code: bytes) -> None:
    """Save in the first folder that allows it. With none, each process compiles for itself."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                draft = Path(scratch, name)
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(folder / name)
            return
