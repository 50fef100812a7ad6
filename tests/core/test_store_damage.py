"""Damage in a store is noticed and named, harms no other artifact, and is mended by a repeat."""

import os

import pytest
from fixtures.stores import overwrite, publish

from phrasemill.core import integrity
from phrasemill.core.errors import CannotProceed, Damaged
from phrasemill.core.names import Names
from phrasemill.core.store import Store

LARGE = bytes(integrity.ALWAYS_HASHED_BYTES + 1)
DAMAGE = {
    "cut short": ("files/a", b"te", "a has 2 bytes of 3"),
    "changed": ("files/a", b"sea", "match its hash"),
    "missing": ("files/a", None, "a is missing"),
    "empty manifest": ("manifest.json", b"", "manifest cannot be read"),
    "hollow manifest": ("manifest.json", b"{}", "manifest cannot be read"),
    "garbled manifest": ("manifest.json", b"[\xff", "manifest cannot be read"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_and_a_repeat_mends_it(store, elsewhere, damage):
    name, content, words = DAMAGE[damage]
    sound, hurt = publish(store, {"a": b"map"}), publish(store, {"a": b"tea"})
    overwrite(store, f"artifacts/{hurt.id}/{name}", content)
    with pytest.raises(Damaged, match=f"{hurt.id} is damaged .*{words}"):
        store.folder(hurt.id)
    listed = {each.id: each.damage for each in store}
    assert listed.keys() == {sound.id, hurt.id} and not listed[sound.id]
    assert words in listed[hurt.id] or damage == "changed"  # A listing reads no files.
    assert not store.is_intact(hurt.id)
    assert publish(store, {"a": b"tea"}).id == hurt.id and store.is_intact(hurt.id)
    assert (elsewhere(store).folder(hurt.id) / "a").read_bytes() == b"tea"


def test_a_folder_that_has_lost_its_manifest_is_listed_and_can_be_deleted():
    artifact = publish(store := Store(), {"a": b"tea"})
    overwrite(store, f"artifacts/{artifact.id}/manifest.json", None)
    assert [each.damage for each in store] == ["its manifest cannot be read"]
    store.delete(artifact.id)
    assert not list(store)


@pytest.mark.slow
def test_a_damaged_copy_of_a_buckets_artifact_is_fetched_again(bucket):
    artifact = publish(store := Store(), {"a": b"tea"})
    (store.folder(artifact.id) / "a").write_bytes(b"sea")
    assert (store.folder(artifact.id) / "a").read_bytes() == b"tea"


def test_large_files_are_hashed_again_only_after_a_change(store, monkeypatch):
    artifact, read, hashed = publish(store, {"a": LARGE}), [], integrity.hashed
    monkeypatch.setattr(integrity, "hashed", lambda path: read.append(path) or hashed(path))
    file = Store().folder(artifact.id) / "a"
    assert not read
    os.utime(file, (0, 0))
    assert Store().folder(artifact.id) == Store().folder(artifact.id) and read == [file]


def test_a_change_that_keeps_a_large_files_size_and_time_is_noticed():
    artifact = publish(store := Store(), {"a": LARGE})
    before = (file := store.folder(artifact.id) / "a").stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock moves in steps.
        file.write_bytes(b"x" + LARGE[1:])
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Damaged, match="does not match its hash"):
        store.folder(artifact.id)


def test_a_damaged_name_is_named_and_can_be_set_again(store):
    model, names = publish(store, {"model.json": b"{}"}, "model").id, Names(store)
    names.set("a@b", model)
    (key,) = store.bucket.under("names") if store.bucket else store.root.glob("names/*/*.json")
    (store.root / key).parent.mkdir(parents=True, exist_ok=True)
    overwrite(store, key, b"")
    with pytest.raises(Damaged, match="data name a@b MODEL"):
        names.resolve("a@b")
    assert names.set("a@b", model).version == 2 and names.resolve("a@b") == model


def test_a_damaged_input_is_copied_again_and_a_damaged_result_made_again(client, tmp_path, caplog):
    (log := tmp_path / "log.txt").write_text("".join(f"red shoes {n}\n" for n in range(50)))
    first, store = client.clean_queries([client.provide("cleaning", log)]).corpus, Store()
    overwrite(store, f"artifacts/{first.inputs[0]}/files/log.txt", b"red shoes 0\n")
    with pytest.raises(CannotProceed, match=r"log\.txt has 12 bytes"):
        client.clean_queries(first.inputs, {"lowercase": True})
    overwrite(store, f"artifacts/{first.id}/files/rows.parquet", b"")
    again = client.clean_queries([client.provide("cleaning", log)])
    assert again.read == len(list(client.rows(again.corpus))) == 50
    assert first.id in caplog.text and first.inputs[0] in caplog.text


def test_a_damaged_table_of_jobs_is_named(client, home):
    (home / "jobs/cleaning").mkdir(parents=True)
    (home / "jobs/cleaning/jobs.sqlite").write_bytes(b"not a database " * 100)
    with pytest.raises(CannotProceed, match=r"jobs\.sqlite is damaged; delete it"):
        client.jobs("cleaning")
