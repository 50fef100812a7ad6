"""Charging a run with `epsilon` to its privacy ledger."""

from collections.abc import Callable

from phrasemill.core import spending
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.core.store import Store
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions

COUNT_SHARE = 0.02
"""The share of ε that is spent on counting the units. The rest is spent on Gaussian mechanisms."""


def charge(store: Store, options: PrivacyOptions, count: Callable[[Guarantee], None] = lambda _: None) -> Guarantee:
    """Record a run, unless it is over the budget. Plain sums hold however one run was chosen from another's output.

    `count` then spends `COUNT_SHARE` of ε. If it refuses the log as invalid, only that share stays on the ledger.
    """
    own = spending.record(store, options)  # First, so that of two runs at once, at least one sees the other.
    try:
        runs = spending.runs(store, options.ledger)
        epsilon, delta = (float(f"{sum(column):.12g}") for column in zip(*runs, strict=True))
        if options.HasField("budget") and epsilon > options.budget:
            raise CannotProceed(
                f"this run would take the ledger {options.ledger!r} to ε = {epsilon:g}, past its budget of "
                f"{options.budget:g}; lower epsilon, or reuse an earlier model",
                "OVER_BUDGET",
            )
    except CannotProceed:
        store.delete(own.id)
        raise
    spent = Guarantee(epsilon=options.epsilon, delta=options.delta, ledger=options.ledger)
    spent.total_epsilon, spent.total_delta, spent.total_runs = epsilon, delta, len(runs)
    try:
        count(spent)
    except InvalidInput:
        spending.record(store, PrivacyOptions(ledger=options.ledger, epsilon=COUNT_SHARE * options.epsilon, delta=0))
        store.delete(own.id)
        raise
    return spent
