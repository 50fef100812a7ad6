"""The privacy that runs with `epsilon` have spent. Each run leaves one artifact of kind `spending` in the store."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from phrasemill.core.errors import CannotProceed, check_version
from phrasemill.core.store import Store
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions

KIND = "spending"
FORMAT_VERSION = 1
_FILE = "spending.json"


def charge(store: Store, options: PrivacyOptions) -> Guarantee:
    """Record a run, unless it is over the budget. Plain sums hold however one run was chosen from another's output."""
    entry = {"run": uuid.uuid4().hex, "ledger": options.ledger, "epsilon": options.epsilon, "delta": options.delta}
    with store.draft() as draft:  # It is entered first, so that of two runs at once, at least one sees the other.
        (draft / _FILE).write_text(json.dumps({"format_version": FORMAT_VERSION, **entry}))
        own = store.publish(draft, KIND, options=options)
    try:
        runs = [each for each in _entries(store) if each["ledger"] == options.ledger]
        epsilon, delta = (float(f"{sum(run[name] for run in runs):.12g}") for name in ("epsilon", "delta"))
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
    return spent


def _entries(store: Store) -> Iterator[dict[str, Any]]:
    for artifact in store:
        if artifact.kind == KIND:
            entry = json.loads((store.folder(artifact.id) / _FILE).read_bytes())
            check_version(artifact.id, entry.get("format_version", 1), FORMAT_VERSION)
            yield entry
