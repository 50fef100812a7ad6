"""The machine code that takes numpy arrays as Python passes them, and hands a kernel their addresses and sizes.

Asking numpy for those from Python takes two microseconds an array, which adds up to more than sacreBLEU needs to score
a sentence. The adapter reads them from `PyArrayObject`, whose leading fields are part of numpy's stable ABI.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Layout = tuple[tuple[str, int], ...]  # each argument's element type and number of dimensions; a scalar has none

NAME = "phrasemill_adapter"
_HEAD = object.__basicsize__  # of every Python object; its last word is the object's type
_TYPE, _DATA, _NDIM, _SHAPE, _DTYPE, _FLAGS = (_HEAD + 8 * word for word in (-1, 0, 1, 2, 5, 6))
_DTYPE_CHAR = _HEAD + 9
_C_CONTIGUOUS = 1


def layout_of(arguments: Sequence[Any]) -> Layout:
    for each in arguments:
        if isinstance(each, np.ndarray) and not (type(each) is np.ndarray and each.ndim and each.flags.c_contiguous):
            raise ValueError("a kernel needs plain, contiguous arrays")
    return tuple(
        (each.dtype.char, each.ndim) if isinstance(each, np.ndarray) else ("d" if isinstance(each, float) else "q", 0)
        for each in arguments
    )


def source(layout: Layout, kernel: str) -> str:
    """LLVM IR for a function of `np.ndarray` and the arguments. If they have `layout`, it calls `kernel`."""
    lines: list[str] = []

    def load(kind: str, pointer: str, offset: int) -> str:
        name = f"%value{len(lines)}"
        lines.append(f"{name}.at = getelementptr i8, ptr {pointer}, i64 {offset}\n{name} = load {kind}, ptr {name}.at")
        return name

    def require(condition: str) -> None:
        name = f"check{len(lines)}"
        lines.append(f"%{name} = {condition}\nbr i1 %{name}, label %{name}.passed, label %refuse\n{name}.passed:")

    parameters, passed = ["ptr %ndarray"], []
    for at, (element, dimensions) in enumerate(layout):
        argument = f"%argument{at}"
        parameters.append(f"{'ptr' if dimensions else 'double' if element == 'd' else 'i64'} {argument}")
        if not dimensions:
            passed.append(parameters[-1])
            continue
        require(f"icmp eq ptr {load('ptr', argument, _TYPE)}, %ndarray")
        require(f"icmp eq i32 {load('i32', argument, _NDIM)}, {dimensions}")
        require(f"icmp eq i8 {load('i8', load('ptr', argument, _DTYPE), _DTYPE_CHAR)}, {ord(element)}")
        lines.append(f"{argument}.flag = and i32 {load('i32', argument, _FLAGS)}, {_C_CONTIGUOUS}")
        require(f"icmp ne i32 {argument}.flag, 0")
        shape = load("ptr", argument, _SHAPE)
        passed += [f"ptr {load('ptr', argument, _DATA)}"]
        passed += [f"i64 {load('i64', shape, 8 * axis)}" for axis in range(dimensions)]
    lines += [f"call void {kernel}({', '.join(passed)})", "ret i32 1", "refuse:", "ret i32 0"]
    return "\n".join([f"define i32 @{NAME}({', '.join(parameters)}) {{", *lines, "}"])


def bind(address: int, layout: Layout, owners: object) -> Callable[..., int]:
    """The compiled adapter as a function that releases the GIL, and returns whether the kernel ran."""
    scalars = {"d": ctypes.c_double, "q": ctypes.c_int64}
    types: list[Any] = [ctypes.py_object if dimensions else scalars[element] for element, dimensions in layout]
    function: Any = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.py_object, *types)(address)
    function.owners = owners  # The code lives as long as these do.
    return functools.partial(function, np.ndarray)
