"""Privacy accounting for DP-SGD: find the sampling rate, steps and noise multiplier that meet a target (ε, δ).

The only thing that it learns of the log is a noisy count of its privacy units, which are usually users.
"""

import math
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from opacus.accountants import PRVAccountant, RDPAccountant

from phrasemill.core.errors import InvalidInput
from phrasemill.training.privacy import noise
from phrasemill.training.privacy.ledger import COUNT_SHARE
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions

_STEPS, _LEAST_BATCH, _MOST_BATCH = 150, 128, {"cpu": 256, "cuda": 4096}
"""A larger batch has less noise for the same work, so it grows with the log, as long as that leaves so many steps."""
_PROFILE_NOISE_TIMES_EPSILON = 40
"""This much noise in the log's profile costs training little more noise, once the two are composed."""
_ORDERS = [1 + fifths / 5 for fifths in range(2, 25)] + [*range(6, 24), 28, 32, 40, 48, 64, 96, 128, 192, 256, 384]
"""The Rényi orders that the accountant tries. Each gives a valid bound, and the high ones suit a small ε."""
_NOISE_RANGE, _PRV_RANGE, _PRECISION = (0.1, 1e6), 0.65, 1.005

Mechanism = tuple[float, float, int]
"""A sampled Gaussian mechanism: its noise multiplier, its sampling rate, and how many times it runs."""


def count_units(groups: Path, guarantee: Guarantee) -> None:
    """Count the units with noise, by how each writes its first query. The kinds are disjoint, so they cost ε once."""
    first = pl.scan_parquet(groups, glob=False).select(text=pl.col("texts").list.first()).collect()["text"]
    is_other_script = first.str.contains(r"[\p{L}--\p{Latin}]")
    has_capitals = first.str.contains("[A-Z]") & ~is_other_script
    kinds = (is_other_script, has_capitals, ~is_other_script & ~has_capitals)
    counts = [noise.noisy_count(int(kind.sum()), COUNT_SHARE * guarantee.epsilon) for kind in kinds]
    guarantee.noisy_other_script, guarantee.noisy_capitalised, guarantee.noisy_units = *counts[:2], sum(counts)


def plan(guarantee: Guarantee, privacy: PrivacyOptions, options: TrainingOptions) -> None:
    """Fill in the sampling rate, the steps and the noise, for the units that `guarantee` has counted."""
    batch = np.clip(options.epochs * guarantee.noisy_units / _STEPS, _LEAST_BATCH, _MOST_BATCH[options.device])
    guarantee.sampling_rate = min(1, (privacy.batch_users or batch) / guarantee.noisy_units)
    by_epochs = math.ceil(options.epochs / guarantee.sampling_rate)
    guarantee.steps = options.steps or min(by_epochs, options.max_steps or by_epochs)
    guarantee.traffic_share = privacy.traffic_share
    epsilon = (1 - COUNT_SHARE - privacy.traffic_share) * privacy.epsilon
    delta = (1 - privacy.traffic_share) * privacy.delta
    others: list[Mechanism] = []
    if options.profile:
        guarantee.profile_noise = _PROFILE_NOISE_TIMES_EPSILON / epsilon
        others.append((guarantee.profile_noise, 1, 1))
    guarantee.noise_multiplier = least_noise(guarantee.sampling_rate, guarantee.steps, others, epsilon, delta)


def least_noise(rate: float, steps: int, others: list[Mechanism], epsilon: float, delta: float) -> float:
    """The noise multiplier with which `steps` sampled Gaussians, composed with the `others`, meet (ε, δ).

    Rényi accounting gives a first bound. The PRV accountant (Gopi et al., 2021), which is slow but tight, lowers it.
    """

    def by_renyi(multiplier: float) -> float:
        accountant = RDPAccountant()
        accountant.history = [*others, (multiplier, rate, steps)]
        return float(accountant.get_epsilon(delta, alphas=_ORDERS))

    def by_prv(multiplier: float) -> float:
        accountant = PRVAccountant()
        accountant.history = [*others, (multiplier, rate, steps)]
        try:
            return float(accountant.get_epsilon(delta, eps_error=max(0.01, epsilon / 200)))
        except (ValueError, RuntimeError):  # Its floating point cannot resolve a very small δ.
            return math.inf

    low, enough = _NOISE_RANGE
    with warnings.catch_warnings(action="ignore"):  # Opacus warns of the orders at each step of the search.
        for spent in (by_renyi, by_prv):
            while enough > _PRECISION * low:
                middle = math.sqrt(low * enough)
                low, enough = (low, middle) if spent(middle) <= epsilon else (middle, enough)
            low = _PRV_RANGE * enough
    if enough == _NOISE_RANGE[1]:  # No trial met the bound.
        raise InvalidInput("too little ε is left for training; raise epsilon, or lower traffic_share", "INVALID_OPTION")
    return enough
