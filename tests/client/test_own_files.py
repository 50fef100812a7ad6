"""A file whose name Phrasemill chose replaces an earlier output, and never a file of the user's."""

import itertools
import shutil
from pathlib import Path

import pytest
from fixtures.killing import killed_at
from fixtures.models import store_corpus
from fixtures.stores import publish

from phrasemill.client import model_folders, own_files
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.nn import card

SAVED_MODELS = sorted((Path(__file__).parents[1] / "formats/v1/home/store/artifacts").glob("model-*/files"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_saving_an_artifact_replaces_an_earlier_output_but_no_file_of_the_users(client, tmp_path):
    first, second = (publish(Store(), {"report.html": text, "a": text}, "report") for text in (b"first", b"second"))
    client.download(first, tmp_path)
    client.remove(first.id)
    client.download(second, tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InvalidInput, match=r"report\.html would be replaced"):
        client.download(publish(Store(), {"report.html": b"third", "a": b"third"}, "report"), tmp_path)
    assert contents(tmp_path) == {"report.html": b"mine", "a": b"second"}


def test_an_older_copy_of_the_users_log_does_not_replace_it(client, tmp_path):
    (log := tmp_path / "log.txt").write_text("monday\n")
    monday = client.provide("cleaning", log)
    client.download(monday, tmp_path)
    log.write_text("tuesday\n")
    client.provide("cleaning", log)
    with pytest.raises(InvalidInput, match=r"log\.txt would be replaced"):
        client.download(monday, tmp_path)
    assert log.read_text() == "tuesday\n"


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["txt", "csv.gz", "parquet"])
def test_a_split_replaces_an_earlier_one_but_no_file_of_the_users(phrasemill, tmp_path, home, extension):
    def clean(rows):
        (log := tmp_path / "log.txt").write_text("".join(f"red shoes {n}\n" for n in range(rows)))
        return phrasemill("clean", "queries", log, "--test", 0.2, "--out", tmp_path / f"q.{extension}", check=False)

    (split := tmp_path / f"q.test.{extension}").write_text("mine\n")
    assert f"{split} would be replaced" in clean(20).stderr
    assert contents(tmp_path).keys() == {"log.txt", split.name} and split.read_text() == "mine\n"
    split.unlink()
    assert clean(20).returncode == 0
    shutil.rmtree(home / "outputs")  # As after an upgrade, only the store knows the split.
    before = split.read_bytes()
    assert clean(40).returncode == 0 and split.read_bytes() != before


def test_a_split_with_unguarded_formulas_is_known_by_the_store(client, tmp_path):
    store_corpus([["- Yes, it's so.", "Of course it is."]])
    (split := tmp_path / "pairs.test.tsv").write_text("- Yes, it's so.\tOf course it is.\n")
    own_files.check_replaceable(client, [split])
    split.write_text("- Yes, it's so.\tIt is mine.\n")
    with pytest.raises(InvalidInput, match="would be replaced"):
        own_files.check_replaceable(client, [split])


def test_a_kill_never_mixes_two_models(tmp_path):
    old, new = [each for each in SAVED_MODELS if card.read(each).task == card.QUERIES][:2]

    def replace():
        with model_folders.replacing(out) as draft:
            shutil.copytree(new, draft, dirs_exist_ok=True)

    for step in itertools.count():
        shutil.copytree(old, out := tmp_path / str(step))
        if not killed_at(step, replace):
            break
        assert contents(out) in (contents(old), contents(new)) or not (out / "model.json").exists()
        model_folders.recover(out)
        assert contents(out) in (contents(old), contents(new))
    assert step > 4 and contents(out) == contents(new)
