import pytest

from phrasemill.core import outputs
from phrasemill.core.errors import InvalidInput


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), outputs.atomic_folder(tmp_path / "a" / "b") as draft:
        (draft / "half").write_text("x")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_success_replaces_its_own_files_and_keeps_the_rest(tmp_path):
    for name in ("report", "notes"):
        (tmp_path / name).write_text("old")
    with outputs.atomic_folder(tmp_path) as draft:
        (draft / "report").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report": "new", "notes": "old"}


def test_a_path_below_a_file_is_refused(tmp_path):
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InvalidInput, match="not a writable folder"):
        outputs.check_destination(tmp_path / "model.safetensors" / "out")
