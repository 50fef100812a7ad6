"""A run that is over its budget stays refused, unless its ledger is erased by name."""

import pytest
from fixtures.stores import overwrite

from phrasemill.core import pruning
from phrasemill.core.errors import CannotProceed, Damaged, NotFound
from phrasemill.core.store import Store
from phrasemill.training.privacy import ledger
from phrasemill.v1.privacy_pb2 import PrivacyOptions


def charge(store, name="default"):
    """The budget has room for one run."""
    return ledger.charge(store, PrivacyOptions(ledger=name, epsilon=8, delta=1e-7, budget=10))


def test_only_erasing_it_by_name_removes_a_ledger(phrasemill, client):
    charge(store := Store())
    (entry,) = store.ids()
    charge(store, "other")
    for command in (["prune", "--days", 0, "--kind", "spending"], ["data", "remove", entry]):
        done = phrasemill(*command, check=False)
        assert done.returncode == 1 and "data erase-ledger" in done.stderr
    phrasemill("prune", "--days", 0)
    assert "ε = 8 on the ledger 'default'" in phrasemill("data", "list").stdout
    with pytest.raises(CannotProceed, match="past its budget"):
        charge(store)
    with pytest.raises(NotFound, match="no ledger 'defualt'"):
        client.erase_ledger("defualt")
    phrasemill("data", "erase-ledger", "default")
    assert charge(store).total_runs == 1
    with pytest.raises(CannotProceed, match="past its budget"):
        charge(store, "other")


@pytest.mark.parametrize("content", [b"", None], ids=["empty", "missing"])
def test_an_entry_counts_without_its_manifest(store, content, monkeypatch):
    charge(store)
    overwrite(store, f"artifacts/{store.ids()[0]}/manifest.json", content)
    with monkeypatch.context() as much_later:
        much_later.setattr(pruning, "DAY", 0)
        pruning.sweep(store, 0, False)
    with pytest.raises(CannotProceed, match="ε = 16, past its budget"):
        charge(store)
    assert len(store.ids()) == 1


@pytest.mark.parametrize("damage", ["empty", "missing", "lowered", "with the manifest"])
def test_a_damaged_entry_stops_runs_until_it_is_given_up(store, client, damage):
    charge(store)
    (entry,) = store.ids()
    lowered = (store.folder(entry) / "spending.json").read_bytes().replace(b"8.0", b"1.0")
    overwrite(store, f"artifacts/{entry}/files/spending.json", {"missing": None, "lowered": lowered}.get(damage, b""))
    if damage == "with the manifest":
        overwrite(store, f"artifacts/{entry}/manifest.json", b"")
    with pytest.raises(Damaged, match=f"{entry} is damaged") as raised:
        charge(store)
    assert client.erase_ledger(str(raised.value).split()[-1].strip("`")) == [entry]
    assert charge(store).total_runs == 1
