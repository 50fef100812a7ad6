"""Privacy accounting for DP-SGD: find the sampling rate, steps and noise multiplier that meet a target (ε, δ).

The only thing that it learns of the log is a noisy count of its privacy units, which are usually users.
"""

import math
import warnings

from opacus.accountants.utils import get_noise_multiplier

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.training.privacy import ledger, noise
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions

COUNT_SHARE = 0.02
"""The share of ε that is spent on counting the units. Training gets what that and the traffic model leave."""
MIN_UNITS = 200
_ORDERS = [1 + fifths / 5 for fifths in range(2, 25)] + [*range(6, 24), 28, 32, 40, 48, 64, 96, 128, 192, 256, 384]
"""The Rényi orders that the accountant tries. Each gives a valid bound, and the high ones suit a small ε."""


def plan(units: int, unit: str, privacy: PrivacyOptions, options: TrainingOptions, store: Store) -> Guarantee:
    """Charge the ledger, then plan the run. Charging comes first, so that a failed or cancelled run counts too."""
    guarantee = ledger.charge(store, privacy)
    guarantee.traffic_share = privacy.traffic_share
    guarantee.unit, guarantee.noisy_units = unit, noise.noisy_count(units, COUNT_SHARE * privacy.epsilon)
    if guarantee.noisy_units < MIN_UNITS:
        plural = {"query": "distinct queries", "opening": "searches that start differently"}.get(unit, "users")
        raise InvalidInput(f"epsilon needs at least {MIN_UNITS} {plural}, and thousands to learn much", "TOO_FEW_UNITS")
    guarantee.sampling_rate = min(1, privacy.batch_users / guarantee.noisy_units)
    by_epochs = math.ceil(options.epochs / guarantee.sampling_rate)
    guarantee.steps = options.steps or min(by_epochs, options.max_steps or by_epochs)
    with warnings.catch_warnings(action="ignore"):  # Opacus warns of the orders at each step of its search.
        guarantee.noise_multiplier = get_noise_multiplier(
            target_epsilon=(1 - COUNT_SHARE - privacy.traffic_share) * privacy.epsilon,
            target_delta=(1 - privacy.traffic_share) * privacy.delta,
            sample_rate=guarantee.sampling_rate,
            steps=guarantee.steps,
            accountant="rdp",
            alphas=_ORDERS,
        )
    return guarantee
