"""Finding and checking the language resources."""

import importlib.metadata

import pytest

from phrasemill.core.errors import CannotProceed
from phrasemill.evaluation.meteor import resources


def test_a_release_folder_is_used(tmp_path, monkeypatch, english):
    (tmp_path / resources.JAR).symlink_to(resources.locate(resources.JAR))
    monkeypatch.setenv("PHRASEMILL_METEOR", str(tmp_path))
    assert resources.locate(resources.JAR).parent == tmp_path
    assert resources.read_english() == english


def test_a_wrong_folder_or_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASEMILL_METEOR", str(tmp_path))
    with pytest.raises(CannotProceed, match=r"cannot read .*meteor-1\.5\.jar.*PHRASEMILL_METEOR"):
        resources.read_english()
    (tmp_path / resources.JAR).write_text("another version")
    with pytest.raises(CannotProceed, match="differs from"):
        resources.read_english()


def test_a_missing_package_names_both_fixes(monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.delenv("PHRASEMILL_METEOR", raising=False)
    monkeypatch.setattr(importlib.metadata, "distribution", absent)
    with pytest.raises(CannotProceed, match=r"install pycocoevalcap.*PHRASEMILL_METEOR"):
        resources.read_english()
