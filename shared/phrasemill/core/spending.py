"""Stores the privacy ledgers, which add up the ε spent on a log: one `spending` artifact for each run with `epsilon`.

The calls that delete artifacts refuse these. Only `erase`, which is given a ledger's name, removes them.
"""

import hashlib
import json
import shlex
import uuid
from collections.abc import Iterator
from typing import NamedTuple

from phrasemill.core.errors import CannotProceed, Damaged, NotFound, check_version
from phrasemill.core.store import Store, identified
from phrasemill.v1.artifacts_pb2 import Artifact, ArtifactFile
from phrasemill.v1.privacy_pb2 import PrivacyOptions

KIND = "spending"
FORMAT_VERSION = 1
_FILE = "spending.json"


class Spend(NamedTuple):
    epsilon: float
    delta: float


class _Entry(NamedTuple):
    id: str
    ledger: str | None
    """None if neither the file nor the manifest can be read."""
    content: bytes | None
    """None if the file is damaged."""
    has_damaged_manifest: bool


def record(store: Store, options: PrivacyOptions) -> Artifact:
    entry = {"run": uuid.uuid4().hex, "ledger": options.ledger, "epsilon": options.epsilon, "delta": options.delta}
    return _publish(store, json.dumps({"format_version": FORMAT_VERSION, **entry}).encode(), options)


def runs(store: Store, ledger: str) -> list[Spend]:
    """What each run on a ledger spent. Damage is an error, since a total that left a run out would be false."""
    found = []
    for entry in _entries(store):
        if entry.ledger not in (ledger, None):
            continue
        if entry.content is None:
            raise Damaged(
                f"the privacy ledger's entry {entry.id} is damaged, so the ε spent is unknown; restore "
                f"artifacts/{entry.id} in the store from a backup, or give up its record with `{_erase_command(entry)}`"
            )
        values = json.loads(entry.content)
        spend = Spend(values["epsilon"], values["delta"])
        if entry.has_damaged_manifest:  # The file is enough to make it again.
            _publish(store, entry.content, PrivacyOptions(ledger=ledger, **spend._asdict()))
        found.append(spend)
    return found


def refusal_to_delete(store: Store, artifact_id: str) -> CannotProceed:
    return CannotProceed(
        f"{artifact_id} is part of a privacy ledger, which keeps later runs within their budget; to erase that whole "
        f"ledger, run `{_erase_command(_entry(store, artifact_id))}`",
        "LEDGER_ENTRY",
    )


def erase(store: Store, ledger: str) -> list[str]:
    """Delete a ledger's entries, and return their ids. An entry whose ledger is unknown goes by its own id."""
    ids = [entry.id for entry in _entries(store) if _name(entry) == ledger]
    for each in ids:
        store.delete(each)
    return ids


def _erase_command(entry: _Entry) -> str:
    return f"phrasemill data erase-ledger {shlex.quote(_name(entry))}"


def _name(entry: _Entry) -> str:
    return entry.id if entry.ledger is None else entry.ledger


def _publish(store: Store, content: bytes, options: PrivacyOptions) -> Artifact:
    with store.draft() as draft:
        (draft / _FILE).write_bytes(content)
        return store.publish(draft, KIND, options=options)


def _entries(store: Store) -> Iterator[_Entry]:
    entries = (_entry(store, each) for each in store.ids(KIND))
    # One with a file that cannot be read may have been deleted since it was listed.
    return (entry for entry in entries if entry.content or entry.id in store.ids(KIND))


def _entry(store: Store, artifact_id: str) -> _Entry:
    """Read an entry, and verify its file against the manifest or, failing that, against the id, which hashes it."""
    content = store.read_unchecked(artifact_id, f"files/{_FILE}") or b""
    file = ArtifactFile(name=_FILE, size=len(content), sha256=hashlib.sha256(content).hexdigest())
    manifest, is_damaged = Artifact(), False
    try:
        manifest = store.get(artifact_id)
    except (Damaged, NotFound) as error:  # In a bucket, the manifest arrives after the file.
        is_damaged = isinstance(error, Damaged)
    if file not in manifest.files and identified(KIND, [file]).id != artifact_id:
        named = manifest.options.fields.get("ledger")
        return _Entry(artifact_id, named.string_value if named else None, None, is_damaged)
    values = json.loads(content)
    check_version(artifact_id, values.get("format_version", 1), FORMAT_VERSION)
    return _Entry(
        artifact_id, values["ledger"], content, is_damaged or (bool(manifest.id) and file not in manifest.files)
    )
