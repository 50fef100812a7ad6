"""Cryptographically secure random draws for differential privacy. They use `os.urandom`, so no seed repeats them."""

import math
import os

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from phrasemill.nn.batch import Integers


def uniform(count: int) -> NDArray[np.float64]:
    """Uniform draws from the open interval (0, 1)."""
    return _as_uniform(os.urandom(8 * count))


def gaussian(count: int) -> NDArray[np.float64]:
    return as_gaussian(os.urandom(8 * count))


def as_gaussian(random: bytes) -> NDArray[np.float64]:
    """A standard normal draw from each eight random bytes."""
    draws: NDArray[np.float64] = ndtri(_as_uniform(random))
    return draws


def _as_uniform(random: bytes) -> NDArray[np.float64]:
    draws: NDArray[np.float64] = ((np.frombuffer(random, "<u8") >> np.uint64(12)) + 0.5) / 2**52
    return draws


def noisy_count(count: int, epsilon: float) -> int:
    """The count plus two-sided geometric noise: the ε-DP mechanism for a count of sensitivity 1."""
    up, down = np.floor(-np.log(uniform(2)) / epsilon)
    return count + int(up - down)


def poisson_sample(size: int, rate: float) -> Integers:
    """Pick each number under `size` with probability `rate`. Drawing the gaps makes the cost that of the sample."""
    if rate >= 1:
        return np.arange(size)
    places = np.array([-1])
    while places[-1] < size:
        gaps = 1 + np.floor(np.log(uniform(math.ceil(size * rate) + 16)) / math.log1p(-rate)).astype(np.int64)
        places = np.append(places, places[-1] + gaps.cumsum())
    return places[1:][places[1:] < size]
