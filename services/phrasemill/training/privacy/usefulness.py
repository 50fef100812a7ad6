"""Refuses a run with `epsilon` that could not give useful queries, before it spends the log's privacy on noise.

A run that sets its own `steps` is taken for a deliberate trial, and is not refused.
"""

import math

from phrasemill.core.errors import InvalidInput
from phrasemill.training.presets import OTHER_SCRIPTS, Origin
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions

MIN_UNITS = 200
_MIN_UNITS_TIMES_EPSILON = 4000
"""What DP-SGD can learn goes by about this product. Below it, a pre-trained model goes on writing its own prose."""
_ANYWAY = "or give --steps to train anyway"
_OWN_BASE = "name a GPT-2 model for the log's language with --model"


def check_model(privacy: PrivacyOptions, options: TrainingOptions, origin: Origin) -> None:
    """What can be told without looking at the log."""
    if options.HasField("steps"):
        return
    if origin.folder is None:
        raise InvalidInput(
            f"with epsilon, {origin.preset} would have to learn a whole language through the noise, and writes "
            f"gibberish, so no ε was spent; use the default model, or one that learnt a public log, {_ANYWAY}",
            "NO_USEFUL_TEXT",
        )
    if origin.is_english_default and next(iter(privacy.languages), "") in OTHER_SCRIPTS:
        raise InvalidInput(
            f"the default model has not learnt that script and cannot learn it with epsilon, so no ε was spent; "
            f"{_OWN_BASE}, {_ANYWAY}",
            "NO_USEFUL_TEXT",
        )


def check_counts(guarantee: Guarantee, is_trial: bool, origin: Origin) -> None:
    """What the noisy counts tell. Exact ones would be outside the guarantee, so these cost a little ε."""
    plural = {"query": "distinct queries", "opening": "searches that start differently"}.get(guarantee.unit, "users")
    spent = "only the noisy count's share of ε was spent"
    needed = MIN_UNITS if is_trial else max(MIN_UNITS, math.ceil(_MIN_UNITS_TIMES_EPSILON / guarantee.epsilon))
    if guarantee.noisy_units < needed:
        raise InvalidInput(
            f"epsilon needs at least {needed:,} {plural} at ε = {guarantee.epsilon:g}, and thousands to learn much; "
            f"{spent}; use a larger log, or the rules",
            "TOO_FEW_UNITS",
        )
    if origin.is_english_default and not is_trial and 2 * guarantee.noisy_other_script > guarantee.noisy_units:
        raise InvalidInput(
            f"the log is in a script that the default model cannot learn with epsilon; {spent}; {_OWN_BASE}, {_ANYWAY}",
            "NO_USEFUL_TEXT",
        )
