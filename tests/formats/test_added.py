"""The examples in `added-v1` open as they were saved, and a newer profile is refused."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import pytest
from formats.examples import BLOCKED, sampling_job, sticky_noise

from phrasemill.core import corpus
from phrasemill.core.errors import CannotProceed
from phrasemill.core.store import Store
from phrasemill.generation import corpora
from phrasemill.generation.model_cache import ModelCache
from phrasemill.rpc.ray_launcher.data import map_parts
from phrasemill.text import catalog, fingerprints, profile

SAVED = Path(__file__).with_name("added-v1")


@pytest.fixture
def store(tmp_path):
    for examples in (SAVED.with_name("v1") / "home", SAVED):
        shutil.copytree(examples / "store", tmp_path / "store", dirs_exist_ok=True)
    return Store(tmp_path / "store")


def test_a_catalogue_finds_its_items():
    finds_nothing = catalog.Catalog(SAVED / catalog.FILE).finds_nothing(["kettle k-2", "green tea", "green kettle"])
    assert finds_nothing.tolist() == [False, False, True]


def test_a_blocklist_holds_each_kind_of_hash():
    known = fingerprints.load(SAVED)
    assert all(fingerprints.contains(known, hashes(pl.Series([text])))[0] for hashes, text in BLOCKED)


def test_a_key_gives_the_noise_that_it_gave(store):
    """If an upgrade drew new noise, the mean of two releases would have less of it."""
    assert sticky_noise(store) == pytest.approx(json.loads((SAVED / "noise.json").read_text()), abs=1e-5)


def test_a_cluster_job_ends_from_its_saved_part(store):
    workspace, request = sampling_job(store)
    (samples,) = map_parts(Mock(side_effect=AssertionError), [0], 1, False, workspace)
    model = ModelCache().get(store, request.model, request.options)
    made = corpora.generate(model, request, store, Mock(), Mock(side_effect=[samples])).corpus
    (rows,) = corpus.read_groups(store.folder(made.id) / corpus.FILE)
    assert len(rows) == 3 and all(json.dumps(text) in json.dumps(samples) for (text,) in rows)


def test_a_newer_profile_is_refused(monkeypatch):
    monkeypatch.setattr(profile, "FORMAT_VERSION", 0)
    with pytest.raises(CannotProceed, match="written by a newer Phrasemill"):
        profile.Profile.load(SAVED.with_name("profile-v1"))
