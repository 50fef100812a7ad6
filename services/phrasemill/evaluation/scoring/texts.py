"""Questions about a column of texts, which is a list of strings or, from a large message, `Packed`."""

from collections.abc import Sequence
from itertools import compress, filterfalse, repeat

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.packed import Packed

_MAY_START_A_SPACE = np.isin(np.arange(256), [*range(0x21), 0xC2, 0xE1, 0xE2, 0xE3])  # by the first byte of UTF-8


def concatenate(first: Sequence[str], second: Sequence[str]) -> Sequence[str]:
    if type(first) is Packed and type(second) is Packed and first.data is second.data:
        return Packed(first.data, np.concatenate((first.spans, second.spans)))
    return [*first, *second]


def select(texts: Sequence[str], keep: Array) -> Sequence[str]:
    return texts[keep] if type(texts) is Packed else list(compress(texts, keep.tolist()))


def non_ascii(texts: Sequence[str]) -> Sequence[str]:
    return texts[~texts.is_ascii] if type(texts) is Packed else list(filterfalse(str.isascii, texts))


def blanks(texts: Sequence[str]) -> list[int]:
    """The places of the texts that hold only white space."""
    if type(texts) is Packed:
        suspects = np.flatnonzero(_MAY_START_A_SPACE[texts.byte(0)])
        return [at for at, text in zip(suspects.tolist(), texts[suspects], strict=True) if not text.strip()]
    return [at for at, text in enumerate(texts) if not text.strip()]


def count_tokenised(texts: Sequence[str]) -> int:
    """How many end in a space and a full stop."""
    if type(texts) is Packed:
        return int(np.count_nonzero((texts.byte(-2) == ord(" ")) & (texts.byte(-1) == ord("."))))
    return sum(map(str.endswith, texts, repeat(" .")))
