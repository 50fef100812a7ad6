"""Importing from and exporting to other libraries."""

import ctranslate2
import pytest
import torch
import transformers
from fixtures.models import made_up_pairs

from phrasemill.core.errors import InvalidInput
from phrasemill.nn import exporting, importing
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.search import beam_search
from phrasemill.v1.model_pb2 import Shape

TEXT = "Where are cheap bikes in {oslo}?"


def their_model(folder):
    seq2seq = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
    return (transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM).from_pretrained(
        folder
    )


@pytest.mark.parametrize("name", ["gpt2", "bart", "t5", "flan-t5", "llama"])
@torch.no_grad()
def test_scores_survive_import_and_export(name, hub_folder, tmp_path):
    folder = hub_folder(name)
    saved = importing.load(folder, Shape(max_tokens=48))
    assert saved.card.shape.architecture == ("transformer" if name in ("gpt2", "bart") else "pretrained")
    exporting.to_transformers(saved, tmp_path)
    (tokens,) = saved.tokenizer.encode([TEXT])
    source = Sequences.of([tokens]) if saved.model.reads_source else None
    batch = Batch.of(source, Sequences.of([tokens]), saved.tokenizer.special.start)
    inputs = {"input_ids": batch.inputs.tokens[None]}
    if source:
        inputs = {"input_ids": source.tokens[None], "decoder_input_ids": inputs["input_ids"]}
    for each in (folder, tmp_path):
        torch.testing.assert_close(
            saved.model.eval()(batch), their_model(each)(**inputs).logits[0], atol=1e-4, rtol=1e-4
        )
    exported = transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXT).input_ids
    assert exported == (tokens if source else batch.inputs.tokens.tolist())


@pytest.mark.parametrize("name", ["gpt2", "bart", "t5", "flan-t5"])
@torch.no_grad()
def test_ctranslate2_gives_the_same_scores(name, hub_folder, tmp_path):
    saved = importing.load(hub_folder(name), Shape(max_tokens=48))
    exporting.to_ctranslate2(saved, tmp_path / "out", "float32")
    (tokens,) = saved.tokenizer.encode([TEXT])
    source = Sequences.of([tokens]) if saved.model.reads_source else None
    batch = Batch.of(source, Sequences.of([tokens]), saved.tokenizer.special.start)
    ours = -torch.nn.functional.cross_entropy(saved.model.eval()(batch), batch.labels, reduction="none")
    names = [saved.tokenizer.core.id_to_token(token) for token in tokens]
    if source:
        (result,) = ctranslate2.Translator(str(tmp_path / "out")).score_batch([names], [names[:-1]])
    else:
        (result,) = ctranslate2.Generator(str(tmp_path / "out")).score_batch([["<s>", *names]])
    assert result.log_probs == pytest.approx(ours.tolist(), abs=1e-3)


@pytest.mark.parametrize("beams", [1, 4])
def test_a_trained_transformer_writes_the_same_text_everywhere(beams, paraphrase_model, tmp_path):
    saved = SavedModel.load(paraphrase_model)
    texts = [text for pair in made_up_pairs(10, seed=5) for text in pair]
    found = beam_search(saved.model, Sequences.of(saved.tokenizer.encode(texts)), [2], 2, beams, [30] * len(texts))
    ours = saved.tokenizer.decode([each[0].tokens for each in found])
    exporting.to_transformers(saved, tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    outputs = their_model(tmp_path).generate(**tokenizer(texts, padding=True, return_tensors="pt"), num_beams=beams)
    assert [text.strip() for text in tokenizer.batch_decode(outputs, skip_special_tokens=True)] == ours
    exporting.to_ctranslate2(saved, tmp_path / "ct2", "float32")
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in texts]
    results = ctranslate2.Translator(str(tmp_path / "ct2")).translate_batch(sources, beam_size=beams)
    assert [tokenizer.convert_tokens_to_string(result.hypotheses[0]).strip() for result in results] == ours


def test_a_recurrent_model_has_no_such_form(query_model, tmp_path):
    with pytest.raises(InvalidInput, match="export a Transformer"):
        exporting.to_transformers(SavedModel.load(query_model), tmp_path)
