"""A message's texts, left as the UTF-8 of its wire format.

Making a Python string of each text, and joining them again for the kernels, is a fifth to a third of the time that
BLEU or WER takes. `Packed` spares a large message that, and still gives strings to a metric that wants them.
"""

import functools
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import overload

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.v1.scoring_pb2 import Segments

_START, _END, _LENGTH = range(3)
_REFERENCES, _SOURCES, _HYPOTHESES, _RIVALS = (
    Segments.DESCRIPTOR.fields_by_name[name].number for name in ("references", "sources", "hypotheses", "rivals")
)
_CASED = 0x20000  # No later code point has a lower case.
_DOTTED_I, _SIGMA = ord("İ"), ord("Σ")  # One lowers to two characters, and the other according to its neighbours.


class Packed(Sequence[str]):
    """Text `t` is `data[spans[t, 0]:spans[t, 1]]`, and has `spans[t, 2]` characters."""

    def __init__(self, data: Array, spans: Array) -> None:
        self.data, self.spans = data, spans

    def __len__(self) -> int:
        return len(self.spans)

    @overload
    def __getitem__(self, at: int) -> str: ...

    @overload
    def __getitem__(self, at: slice | Array) -> "Packed": ...

    def __getitem__(self, at: int | slice | Array) -> "str | Packed":
        if isinstance(at, int):
            start, end, _ = self.spans[at].tolist()
            return str(self.data.data[start:end], "utf-8")
        return Packed(self.data, np.ascontiguousarray(self.spans[at]))

    def __iter__(self) -> Iterator[str]:
        codes, bounds = self.code_points()
        joined = str(codes.data, "utf-32-le" if np.little_endian else "utf-32-be")
        return iter([joined[start:end] for start, end in pairwise(bounds.tolist())])

    @property
    def lengths(self) -> Array:
        return self.spans[:, _LENGTH]

    @property
    def is_ascii(self) -> Array:
        found: Array = self.spans[:, _END] - self.spans[:, _START] == self.lengths
        return found

    def byte(self, at: int) -> Array:
        """Each text's byte at that index, which may be negative, or 0 if it has none there."""
        places = self.spans[:, _END if at < 0 else _START] + at
        inside = (places >= self.spans[:, _START]) & (places < self.spans[:, _END])
        found: Array = self.data.take(places, mode="clip") * inside
        return found

    def code_points(self) -> tuple[Array, Array]:
        """The characters of all texts, and where each text starts and the last ends."""
        codes, bounds = np.empty(self.lengths.sum(), np.uint32), np.zeros(len(self) + 1, np.int64)
        _decode(self.data, self.spans, codes, bounds)
        return codes, bounds


def columns_of(segments: Segments) -> list[Packed]:
    """The references, the sources, and then each system's hypotheses."""
    segments.DiscardUnknownFields()  # The others are all length-delimited, and protobuf has checked their UTF-8.
    columns = [
        segments.references,
        segments.sources,
        segments.hypotheses,
        *(each.hypotheses for each in segments.rivals),
    ]
    bounds = list(accumulate(map(len, columns), initial=0))
    data, spans = np.frombuffer(segments.SerializeToString(), np.uint8), np.empty((bounds[-1], 3), np.int64)
    _locate(data, np.array(bounds, np.int64), spans)
    return [Packed(data, spans[start:end]) for start, end in pairwise(bounds)]


def lower(codes: Array) -> bool:
    """`str.lower`, in place. False if the texts hold a character that needs `str.lower` itself."""
    special = np.zeros(1, np.bool_)
    _lower(codes, _lower_cases(), special)
    return not special[0]


@functools.cache
def _lower_cases() -> Array:
    codes = np.arange(_CASED, dtype="<u4")
    codes[_DOTTED_I] = 0
    lowered = codes.tobytes().decode("utf-32-le", "surrogatepass").lower()
    return np.frombuffer(lowered.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint32)


@helper
def _varint(data: Array, at: int) -> tuple[int, int]:
    value, shift = data[at] & 0x7F, 7
    while data[at] & 0x80:
        at += 1
        value, shift = value | (data[at] & 0x7F) << shift, shift + 7
    return value, at + 1


@kernel
def _locate(data: Array, rows: Array, spans: Array) -> None:
    """Walk the fields of a `Segments`. `rows` has the next free row of `spans` for each column."""
    at, rival, rival_end = 0, 2, 0
    while at < len(data):
        tag, at = _varint(data, at)
        size, at = _varint(data, at)
        field, text = tag >> 3, data[at : at + size]
        if at <= rival_end:
            column = rival
        elif field == _RIVALS:
            rival, rival_end = rival + 1, at + size
            continue
        else:
            column = 0 if field == _REFERENCES else 1 if field == _SOURCES else 2 if field == _HYPOTHESES else -1
        if column >= 0:
            length, row = 0, rows[column]
            for i in range(len(text)):
                length += text[i] & 0xC0 != 0x80
            spans[row, _START], spans[row, _END], spans[row, _LENGTH] = at, at + size, length
            rows[column] += 1
        at += size


@kernel
def _decode(data: Array, spans: Array, codes: Array, bounds: Array) -> None:
    for t in range(len(spans)):
        bounds[t + 1] = bounds[t] + spans[t, _LENGTH]
        text, out = data[spans[t, _START] : spans[t, _END]], codes[bounds[t] : bounds[t + 1]]
        if len(text) == len(out):
            for i in range(len(text)):
                out[i] = text[i]
            continue
        code, done = 0, 0
        for byte in text:
            follows = byte & 0xC0 == 0x80
            leading = byte & (0x7F >> (2 * (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)))
            code, done = code << 6 | byte & 0x3F if follows else leading, done + (not follows)
            out[np.uint64(done - 1)] = code


@kernel
def _lower(codes: Array, cases: Array, special: Array) -> None:
    found = False
    for i in range(len(codes)):
        code = codes[i]
        found |= (code == _DOTTED_I) | (code == _SIGMA)
        codes[i] = cases[code] if code < _CASED else code
    special[0] = found
