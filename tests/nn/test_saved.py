import json
import pickle
import shutil

import pytest

from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.nn import importing
from phrasemill.nn.architectures.pretrained import configuration
from phrasemill.nn.saved import SavedModel
from phrasemill.v1.model_pb2 import Shape


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["model.json", "model.safetensors", "tokenizer.json"])
def test_a_pickle_in_place_of_any_file_is_refused_and_not_run(name, query_model, tmp_path):
    folder = shutil.copytree(query_model, tmp_path / "model")
    (folder / name).write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(InvalidInput, match=name):
        SavedModel.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_pretrained_model_cannot_name_code(hub_folder, tmp_path):
    folder = hub_folder("t5")
    config = json.loads((folder / "config.json").read_text())
    config |= {"auto_map": {"AutoModelForSeq2SeqLM": "own.Model"}, "_attn_implementation_internal": "someone/kernel"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    shape = importing.load(folder, Shape(max_tokens=16)).card.shape
    assert "someone/kernel" not in repr(vars(configuration(shape)))
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_asks_for_an_upgrade(query_model, tmp_path):
    folder = shutil.copytree(query_model, tmp_path / "model")
    (folder / "model.json").write_text('{"format_version": 99, "something": "new"}')
    with pytest.raises(CannotProceed, match="upgrade"):
        SavedModel.load(folder)
