"""The loops over time, compiled by numba. Tokens lie in one flat list, and all arithmetic is in float32.

A step's matrix product is too small for a BLAS call to pay. So a few sequences at a time go through all their steps,
with their state in the nearest cache. `places` is [blocks, steps, ROWS]: the token that each of a block's sequences is
at, or -1 after its end. Gates are in torch's order: input, forget, new, output; for a GRU reset, update, new.

Loops are short so that they vectorise. The kernels share this file, since numba renews its cache only when a
function's own file changes.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from phrasemill.nn.batch import Integers

Floats = NDArray[np.float32]
Words = NDArray[np.uint16]
"""The memory of a tensor in bfloat16, or in float32, whose rows are then twice as long."""
Function = TypeVar("Function", bound=Callable[..., Any])

ROWS = 6
"""With a panel's columns, as many sums as a processor's vector registers hold."""
_ONE, _HALF = np.float32(1), np.float32(0.5)
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
}


def _compiled(**options: Any) -> Callable[[Function], Function]:
    return cast(Callable[[Function], Function], njit(**_OPTIONS, **options))


_leaf = _compiled(_nrt=False)  # It allocates nothing, and counting references would cost more than its work.


@_compiled(parallel=True)
def forward(
    places: Integers, shares: Integers, panels: Floats, biases: Floats, entered: Words, saved: Floats, outputs: Words
) -> None:
    """From the inputs' part of the gates, each token's output and the one before it, and `saved`: [tokens, 5, width].

    That is an LSTM's gates and cell, or a GRU's gates, previous output, and recurrent part of the new gate. Each thread
    takes the blocks between two `shares`.
    """
    for thread in prange(len(shares) - 1):
        for block in range(shares[thread], shares[thread + 1]):
            _forward(places[block], panels, biases, entered, saved, outputs, _scratch(panels))


@_compiled(parallel=True)
def backward(
    places: Integers, shares: Integers, panels: Floats, upstream: Words, saved: Floats, gradients: Words
) -> None:
    """The gradients of the gates' parts: the inputs', and for a GRU, where it is another, the recurrent one."""
    for thread in prange(len(shares) - 1):
        for block in range(shares[thread], shares[thread + 1]):
            _backward(places[block], panels, upstream, saved, gradients, _scratch(panels))


@_compiled(parallel=True)
def step(shares: Integers, entered: Words, recurrent: Words, biases: Floats, outputs: Words, cells: Words) -> None:
    """Move many sequences' `outputs` and `cells` on by a step, from both parts of their gates. A GRU's two are one."""
    for thread in prange(len(shares) - 1):
        scratch = np.zeros((10, biases.shape[2]), np.float32)
        gate, part, hidden = scratch[:5], scratch[5 : 5 + len(biases[0])].ravel(), scratch[9]
        _step(shares[thread : thread + 2], entered, recurrent, biases, outputs, cells, gate, part, hidden)


@_leaf
def average(lengths: Integers, values: Floats, scores: Floats, averages: Floats) -> None:
    """Each token's softmax-weighted average of its sequence's values so far. A score becomes its weight in that."""
    first = 0
    for length in lengths:
        total = np.float64(scores[first])
        for token in range(first, first + length):
            if token > first:
                total = np.logaddexp(total, scores[token])
            scores[token] = share = np.float32(np.exp(scores[token] - total))
            before = averages[token - 1] if token > first else values[token]
            for unit in range(len(before)):
                averages[token, unit] = before[unit] + share * (values[token, unit] - before[unit])
        first += length


@_leaf
def average_backward(
    lengths: Integers, averages: Floats, upstream: Floats, values: Floats, shares: Floats, carried: Floats
) -> None:
    """Turn the `values` and their `shares` into the gradients of the values and the scores."""
    first = 0
    for length in lengths:
        kept = level = np.float32(0)
        carried[:] = 0
        for token in range(first + length - 1, first - 1, -1):
            share, own, level = shares[token], np.float32(0), level * kept
            for unit in range(len(carried)):
                carried[unit] = total = upstream[token, unit] + kept * carried[unit]
                own += total * values[token, unit]
                level += upstream[token, unit] * averages[token, unit]
                values[token, unit] = share * total
            shares[token], kept = share * (own - level), _ONE - share
        first += length


@_leaf
def _forward(
    block: Integers,
    panels: Floats,
    biases: Floats,
    entered: Words,
    saved: Floats,
    outputs: Words,
    scratch: Floats,
) -> None:
    width, state, product = saved.shape[2], scratch[0], scratch[1]
    for step, tokens in enumerate(block):
        if step and tokens[0] >= 0:
            _multiply(state, panels, product)
        for row, token in enumerate(tokens):
            if token < 0:
                break
            hidden = state[row, :width]
            _write(hidden, outputs[1, token])
            before = saved[block[step - 1, row], 4] if step else hidden  # Which starts as zeros too.
            _cell(entered[token], product[row], biases, before, saved[token], hidden)
            _write(hidden, outputs[0, token])


@_leaf
def _step(
    span: Integers,
    entered: Words,
    recurrent: Words,
    biases: Floats,
    outputs: Words,
    cells: Words,
    gate: Floats,
    part: Floats,
    hidden: Floats,
) -> None:
    for row in range(span[0], span[1]):
        _read(recurrent[row], part)
        _read(cells[row], hidden)
        _cell(entered[row], part, biases, hidden, gate, hidden)
        _write(gate[4], cells[row])
        _write(hidden, outputs[row])


@_compiled(_nrt=False, forceinline=True)
def _cell(entered: Words, recurrent: Floats, biases: Floats, before: Floats, gate: Floats, hidden: Floats) -> None:
    """One token's `gate`, as `forward` saves it, and its new `hidden`. An LSTM's cell was `before`."""
    width, lstm = len(hidden), len(biases[0]) == 4
    for index in range(len(biases[0])):
        own, part, bias, other = gate[index], recurrent[index * width :], biases[0, index], biases[1, index]
        _read(entered[index], own)
        if index != 2:
            for unit in range(width):
                own[unit] = _HALF + _HALF * _tanh(_HALF * (own[unit] + bias[unit] + part[unit] + other[unit]))
        elif lstm:
            for unit in range(width):
                own[unit] = _tanh(own[unit] + bias[unit] + part[unit] + other[unit])
        else:
            for unit in range(width):
                gate[4, unit] = part[unit] + other[unit]
            for unit in range(width):
                own[unit] = _tanh(own[unit] + bias[unit] + gate[0, unit] * gate[4, unit])
    if lstm:
        for unit in range(width):
            gate[4, unit] = gate[1, unit] * before[unit] + gate[0, unit] * gate[2, unit]
        for unit in range(width):
            hidden[unit] = gate[3, unit] * _tanh(gate[4, unit])
    else:
        for unit in range(width):
            gate[3, unit] = hidden[unit]
        for unit in range(width):
            hidden[unit] = gate[2, unit] + gate[1, unit] * (hidden[unit] - gate[2, unit])


@_leaf
def _backward(
    block: Integers, panels: Floats, upstream: Words, saved: Floats, gradients: Words, scratch: Floats
) -> None:
    width, parts, carries, product = saved.shape[2], scratch[0], scratch[1], scratch[2]
    for step in range(len(block) - 1, -1, -1):
        for row, token in enumerate(block[step]):
            if token < 0:
                break
            into, carried, hidden, gate = parts[row, : panels.shape[1]], carries[row], product[row], saved[token]
            first, second, third, fourth = into[:width], into[width:], into[2 * width :], into[3 * width :]
            _read(upstream[token], first)
            if len(gradients) == 1:
                before, has_before = saved[block[max(step - 1, 0), row], 4], np.float32(step > 0)
                for unit in range(width):
                    enter, keep, new, leave = gate[0, unit], gate[1, unit], gate[2, unit], gate[3, unit]
                    outer, squashed = hidden[unit] + first[unit], _tanh(gate[4, unit])
                    inner = carried[unit] + outer * leave * (_ONE - squashed * squashed)
                    first[unit] = inner * new * enter * (_ONE - enter)
                    second[unit] = inner * has_before * before[unit] * keep * (_ONE - keep)
                    third[unit] = inner * enter * (_ONE - new * new)
                    fourth[unit] = outer * squashed * leave * (_ONE - leave)
                    carried[unit] = inner * keep
            else:
                for unit in range(width):
                    reset, keep, new = gate[0, unit], gate[1, unit], gate[2, unit]
                    outer = hidden[unit] + first[unit] + carried[unit]
                    third[unit] = inner = outer * (_ONE - keep) * (_ONE - new * new)
                    first[unit] = inner * gate[4, unit] * reset * (_ONE - reset)
                    second[unit] = outer * (gate[3, unit] - new) * keep * (_ONE - keep)
                    carried[unit] = outer * keep
            _write(into, gradients[0, token])
            if len(gradients) == 2:
                for unit in range(width):
                    third[unit] *= gate[0, unit]
                _write(into, gradients[1, token])
        if step and block[step, 0] >= 0:
            _multiply(parts, panels, product)


@_compiled()
def _scratch(panels: Floats) -> Floats:
    return np.zeros((3, ROWS, max(panels.shape[1], panels.shape[0] * panels.shape[2])), np.float32)


@_compiled(_nrt=False, forceinline=True)
def _tanh(x: np.float32) -> np.float32:
    """To float32's precision, without a call that would stop vectorising: Lambert's fraction at x / 2, doubled."""
    limit = np.float32(4.97)  # Where the fraction reaches 1.
    half = x * _HALF
    half = limit if half > limit else -limit if half < -limit else half  # A NaN stays one.
    square = half * half
    above = half * (np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square)))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return above * below / (_HALF * (above * above + below * below))


@_leaf
def _read(source: Words, target: Floats) -> None:
    if len(source) == len(target):
        for unit in range(len(target)):
            target[unit] = np.uint32(source[unit] << 16).view(np.float32)
    else:
        for unit, value in enumerate(source.view(np.float32)):
            target[unit] = value


@_leaf
def _write(source: Floats, target: Words) -> None:
    if len(source) == len(target):
        for unit in range(len(source)):
            bits = np.float32(source[unit]).view(np.uint32)
            target[unit] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # To the nearest, or the even one.
    else:
        floats = target.view(np.float32)
        for unit in range(len(source)):
            floats[unit] = source[unit]


@_leaf
def _multiply(rows: Floats, panels: Floats, product: Floats) -> None:
    """`rows` times a matrix that is cut into [panels, depth, columns]."""
    columns = panels.shape[2]
    for index, panel in enumerate(panels):
        if columns == 64:
            _tile(64, rows, panel, product, index * columns)
        else:
            _tile(16, rows, panel, product, index * columns)


def _typed_tile(_: Any, columns: Any, rows: Any, panel: Any, product: Any, first: Any) -> Any:
    """One panel's product, into the columns from `first`. Its sums stay in registers, which a numba loop cannot do."""
    vector = ir.VectorType(ir.FloatType(), columns.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = {at: context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (1, 2, 3)}

        def address(at: int, *place: Any, kind: Any = vector) -> Any:
            pointer = cgutils.get_item_pointer(context, builder, signature.args[at], arrays[at], place)
            return builder.bitcast(pointer, kind.as_pointer())

        numbers = [cgutils.intp_t(row) for row in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in numbers]
        first_lane = ir.VectorType(ir.IntType(32), vector.count)(None)
        with cgutils.for_range(builder, builder.extract_value(arrays[2].shape, 0)) as loop:
            weights = builder.load(address(2, loop.index, numbers[0]), align=4)
            for row, total in zip(numbers, sums, strict=True):
                value = builder.load(address(1, row, loop.index, kind=vector.element))
                lanes = builder.insert_element(vector(None), value, numbers[0])
                term = builder.fmul(builder.shuffle_vector(lanes, lanes, first_lane), weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for row, total in zip(numbers, sums, strict=True):
            builder.store(builder.load(total), address(3, row, arguments[4]), align=4)

    return types.void(columns, rows, panel, product, first), emit


_tile: Any = intrinsic(prefer_literal=True)(_typed_tile)
