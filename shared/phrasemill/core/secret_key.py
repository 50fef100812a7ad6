"""The store's secret key, from which repeatable noise is derived. It is made on first use, and nothing deletes it."""

import secrets

from phrasemill.core.errors import Damaged
from phrasemill.core.store import Store

_RECORD = "keys/noise.v1"
_BYTES = 32


def of(store: Store) -> bytes:
    if (key := store.read_record(_RECORD)) is None:
        store.create_record(_RECORD, secrets.token_bytes(_BYTES))
        key = store.read_record(_RECORD)  # Another writer may have come first.
    if key is None or len(key) != _BYTES:
        raise Damaged(f"{_RECORD} is damaged in the store; restore it from a backup, or delete it to draw new noise")
    return key
