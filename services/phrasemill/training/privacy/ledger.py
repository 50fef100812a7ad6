"""The privacy that runs with `epsilon` have spent. Each run leaves one artifact of kind `spending` in the store."""

import json
import uuid

from phrasemill.core.errors import CannotProceed
from phrasemill.core.store import Store
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions

KIND = "spending"
_FILE = "spending.json"


def charge(store: Store, options: PrivacyOptions) -> Guarantee:
    """Record a run, unless it is over the budget. Plain sums hold however one run was chosen from another's output."""
    entry = {"run": uuid.uuid4().hex, "ledger": options.ledger, "epsilon": options.epsilon, "delta": options.delta}
    with store.draft() as draft:  # It is entered first, so that of two runs at once, at least one sees the other.
        (draft / _FILE).write_text(json.dumps(entry))
        own = store.publish(draft, KIND, options=options)
    stored = (json.loads((store.folder(each.id) / _FILE).read_bytes()) for each in store if each.kind == KIND)
    runs = [each for each in stored if each["ledger"] == options.ledger]
    epsilon, delta = (float(f"{sum(run[name] for run in runs):.12g}") for name in ("epsilon", "delta"))
    if options.HasField("budget") and epsilon > options.budget:
        store.delete(own.id)
        raise CannotProceed(
            f"this run would take the ledger {options.ledger!r} to ε = {epsilon:g}, past its budget of "
            f"{options.budget:g}; lower epsilon, or reuse an earlier model",
            "OVER_BUDGET",
        )
    spent = Guarantee(epsilon=options.epsilon, delta=options.delta, ledger=options.ledger)
    spent.total_epsilon, spent.total_delta, spent.total_runs = epsilon, delta, len(runs)
    return spent
