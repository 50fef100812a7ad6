"""A model from `transformers` keeps its scores when it is imported, saved, loaded and exported, or it is refused."""

import json

import pytest
import torch
import transformers

from phrasemill.core import hub
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.nn import exporting, importing, saved, weight_names
from phrasemill.nn.architectures.transformer import Transformer
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.v1.model_pb2 import Shape

SHAPE = Shape(max_tokens=48, dropout=0.1)
TEXTS = ["Where are cheap bikes in oslo?", "Does oslo have any bikes that are cheap?"]


@torch.no_grad()
def assert_whole_everywhere(folder, tmp_path):
    (stored := tmp_path / "stored").mkdir()
    (exported := tmp_path / "exported").mkdir()
    (imported := importing.load(folder, SHAPE)).save(stored)
    exporting.to_transformers(loaded := SavedModel.load(stored), exported)
    source, target = (Sequences.of([tokens]) for tokens in imported.tokenizer.encode(TEXTS))
    batch = Batch.of(source if imported.model.reads_source else None, target, imported.tokenizer.special.start)
    kind, inputs = transformers.AutoModelForCausalLM, {"input_ids": batch.inputs.tokens[None]}
    if batch.source:
        kind = transformers.AutoModelForSeq2SeqLM
        inputs = {"input_ids": source.tokens[None], "decoder_input_ids": inputs["input_ids"]}
    expected, after_export = (kind.from_pretrained(each)(**inputs).logits[0] for each in (folder, exported))
    for scores in (imported.model(batch), loaded.model(batch), after_export):
        torch.testing.assert_close(scores, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", ["flan-t5", "gpt2", "bart"])
def test_an_output_layer_of_its_own_overwrites_no_embeddings(name, hub_folder, tmp_path):
    assert_whole_everywhere(hub_folder(name, own_output_layer=True), tmp_path)


@pytest.mark.slow
def test_flan_t5_small_stays_whole(tmp_path):
    assert_whole_everywhere(hub.snapshot("google/flan-t5-small"), tmp_path)
    assert json.loads((tmp_path / "exported/config.json").read_text())["tie_word_embeddings"] is False


@pytest.mark.parametrize("name", ["lfm2", "qwen3.5"])
def test_hybrid_models_pass(name, hub_folder):
    assert importing.load(hub_folder(name), Shape(max_tokens=4)).card.shape.architecture == "pretrained"


def test_a_model_whose_weights_are_ruined_on_the_way_in_is_refused(hub_folder, monkeypatch):
    monkeypatch.setattr(saved, "_untie", lambda *_: None)
    with pytest.raises(InvalidInput, match=r"t5 model does not run here .*in training, .* differ by"):
        importing.load(hub_folder("flan-t5"), SHAPE)


def test_a_model_that_would_train_well_and_generate_wrongly_is_refused(hub_folder, monkeypatch):
    advance = Transformer.advance
    monkeypatch.setattr(Transformer, "advance", lambda *arguments: 1.05 * advance(*arguments))
    with pytest.raises(InvalidInput, match="in generation"):
        importing.load(hub_folder("gpt2"), SHAPE)


def test_a_model_that_keeps_its_state_in_its_own_way_is_refused(hub_folder):
    with pytest.raises(InvalidInput, match="rwkv model does not run here"):
        importing.load(hub_folder("rwkv"), SHAPE)


@pytest.mark.parametrize("change", [{"n_layer": 3}, {"n_embd": 16}])
def test_weights_that_do_not_fit_the_configuration_are_refused(change, hub_folder):
    path = hub_folder("gpt2") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InvalidInput, match="do not fit"):
        importing.load(path.parent, SHAPE)


def test_an_export_that_would_score_otherwise_is_refused(hub_folder, monkeypatch, tmp_path):
    model, rename = importing.load(hub_folder("bart"), SHAPE), weight_names.to_transformers
    monkeypatch.setattr(weight_names, "to_transformers", lambda *given: {k: -v for k, v in rename(*given).items()})
    with pytest.raises(CannotProceed, match="transformers would not run this model"):
        exporting.to_transformers(model, tmp_path)
    assert not list(tmp_path.iterdir())
