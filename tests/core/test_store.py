"""One contract for a folder and for a real S3 server."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.servers import free_ports
from fixtures.stores import publish
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.bucket import Bucket
from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound, Unavailable
from phrasemill.core.names import Names
from phrasemill.core.store import Store, file_in


def test_another_machine_reads_what_was_published(store, elsewhere):
    files = {"requêtes 100% #1?.txt": b"a\n", "empty": b"", "manifest.json": b"mine", "big": os.urandom(2**25 + 1)}
    artifact = publish(store, files, inputs=["x"], counts={"rows": 1})
    other = elsewhere(store)
    assert list(other) == [artifact]
    assert {path.name: path.read_bytes() for path in other.folder(artifact.id).iterdir()} == files
    assert stat.S_IMODE(other.root.stat().st_mode) == 0o700


def test_equal_files_are_one_artifact_however_many_publish_them_at_once(store):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: publish(store, {"a": b"1"}).id, range(8)))
    assert ids == {artifact.id for artifact in store} and len(ids) == 1
    assert publish(store, {"a": b"2"}).id not in ids and publish(store, {"b": b"1"}).id not in ids
    assert not list((store.root / "work").iterdir())


def test_a_deleted_artifact_is_gone_for_a_machine_that_had_read_it(store, elsewhere):
    artifact = publish(store, {"a": b"1"})
    other = elsewhere(store)
    other.folder(artifact.id)
    derived = store.workspace(artifact.id)
    store.delete(artifact.id)
    assert artifact.id not in other and not list(other) and not derived.exists()
    assert publish(other, {"a": b"1"}).id in store
    assert (store.folder(artifact.id) / "a").read_bytes() == b"1"


def test_wrong_ids_and_kinds_are_refused(store):
    artifact = publish(store, {"a": b"1"})
    for wrong in ("", "../work", "file-" + "0" * 24, artifact.id + "\n", f"{artifact.id}/../{artifact.id}"):
        with pytest.raises(NotFound):
            store.folder(wrong)
    with pytest.raises(InvalidInput, match="needs model"):
        store.get(artifact.id, "model")


def test_unfinished_work_is_shared_by_push_and_pull(store, elsewhere):
    other = elsewhere(store)
    mine, theirs = (each.workspace("job") / "state" for each in (store, other))
    assert not other.pull(theirs)
    for content in (b"first", b"second"):
        mine.write_bytes(content)
        store.push(mine)
        assert other.pull(theirs) and theirs.read_bytes() == content
    neighbour = store.workspace("job2") / "state"
    neighbour.write_bytes(b"")
    store.push(neighbour)
    store.drop(mine)
    assert not mine.exists() and not other.pull(theirs)
    mine.write_bytes(b"third")
    store.push(mine)
    other.drop(theirs.parent)
    assert not theirs.parent.exists() and not store.pull(mine) and store.pull(neighbour)


def test_nothing_outside_the_store_is_dropped(store, tmp_path):
    for path in (tmp_path, store.root, store.root / "work" / ".."):
        with pytest.raises(ValueError, match="not under"):
            store.drop(path)


def test_a_newer_format_is_refused():
    store = Store()
    artifact = publish(store, {"a": b"1"})
    manifest = store.folder(artifact.id).parent / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(CannotProceed, match="newer"):
        store.get(artifact.id)


@given(st.text(alphabet="./\\\0a", max_size=5))
def test_a_file_name_never_leads_out_of_its_folder(tmp_path, name):
    try:
        path = file_in(tmp_path, name)
    except InvalidInput:
        return
    assert path.resolve().parent == tmp_path.resolve()


@pytest.mark.slow
def test_an_upload_that_stops_half_way_shows_nothing(bucket, monkeypatch):
    put = Bucket.put

    def put_one(self, key, path):
        if self.under("artifacts"):
            raise Unavailable("the network went away")
        put(self, key, path)

    monkeypatch.setattr(Bucket, "put", put_one)
    with pytest.raises(Unavailable):
        publish(Store(), {"a": b"1", "b": b"2"})
    assert len(bucket.under("artifacts")) == 1 and not list(Store())


@pytest.mark.slow
def test_a_changed_object_is_not_served(bucket, elsewhere, tmp_path):
    artifact = publish(Store(), {"a": b"1"})
    (tmp_path / "a").write_bytes(b"2")
    bucket.put(f"artifacts/{artifact.id}/files/a", tmp_path / "a")
    with pytest.raises(CannotProceed, match="damaged"):
        elsewhere(Store()).folder(artifact.id)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "refused access"),
        ("PHRASEMILL_STORE", "s3://no-such-bucket", "does not exist"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{}", "check AWS_ENDPOINT_URL"),
    ],
)
def test_a_bucket_that_cannot_be_used_says_why(bucket, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value.format(*free_ports(1)))
    with pytest.raises((CannotProceed, Unavailable), match=message):
        Store().get("file-" + "0" * 24)


def test_without_keys_no_client_is_made_that_could_ask_a_metadata_service(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
    monkeypatch.setattr("phrasemill.core.bucket.S3Store", lambda *_, **__: pytest.fail("a client was made"))
    with pytest.raises(CannotProceed, match="PHRASEMILL_S3_CREDENTIALS=instance"):
        Store("s3://some-bucket")
    with pytest.raises(InvalidInput, match="a folder or s3://"):
        Store("gs://some-bucket")


def some_models(store, count):
    ids = []
    for number in range(count):
        with store.draft() as draft:
            (draft / "model.json").write_text(str(number))
            ids.append(store.publish(draft, "model").id)
    return ids


def test_a_name_moves_and_keeps_its_history(store, elsewhere):
    first, second = some_models(store, 2)
    names, others = Names(store), Names(elsewhere(store))
    assert names.set("queries@current", first) == names.set("queries@current", first)
    names.set("queries@current-2", first)
    assert others.resolve("queries@current") == first
    assert names.set("queries@current", second).previous == first
    assert (others.resolve("queries@current"), others.resolve(first)) == (second, first)
    names.remove("queries@current")
    assert [(each.version, each.model) for each in others.history("queries@current")] == [
        (3, ""),
        (2, second),
        (1, first),
    ]
    assert [each.name for each in others] == ["queries@current-2"]
    for wrong in (lambda: others.resolve("queries@current"), lambda: names.set("a@b", "model-" + "0" * 24)):
        with pytest.raises(NotFound):
            wrong()
    for name in ("current", "../a@b", "a@b/c", "A@b", "a@"):
        with pytest.raises(InvalidInput, match="queries@current"):
            names.set(name, first)


def test_writers_of_one_name_lose_no_change(store):
    models = some_models(store, 6)
    with ThreadPoolExecutor(6) as pool:
        records = list(pool.map(lambda model: Names(store).set("a@b", model), models))
    history = list(Names(store).history("a@b"))
    assert sorted(records, key=lambda each: -each.version) == history and len(history) == 6
    assert [each.previous for each in history] == [*(each.model for each in history[1:]), ""]


def test_a_file_is_added_once_and_a_repeat_writes_nothing(store, tmp_path, monkeypatch):
    path, ids = tmp_path / "log.txt", []
    for content in (b"tea", b"map", b"longer"):
        path.write_bytes(content)
        ids.append(store.add("file", [path]).id)
    assert [(store.folder(each) / path.name).read_bytes() for each in ids] == [b"tea", b"map", b"longer"]
    monkeypatch.delattr(Store, "draft")
    assert store.add("file", [path]).id == ids[-1]
