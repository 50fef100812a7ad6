from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from phrasemill.core import hub
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.text import embeddings
from phrasemill.text.embeddings import embed

TEXTS = ["cheap flights", "low cost airfare", "", "how long should a dog sleep", "cheap flights", "word " * 400]


def test_no_texts_need_no_model():
    assert embed([]).shape == (0, embeddings.DIMENSIONS)


def test_the_encoder_runs_on_the_device_and_gives_the_cpus_vectors(device, tmp_path, monkeypatch):
    words = Tokenizer.of_subwords(TEXTS, 300)
    sizes = {"hidden_size": embeddings.DIMENSIONS, "intermediate_size": 32, "num_hidden_layers": 1}
    plain = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).eval()
    plain.save_pretrained(tmp_path)
    words.save(tmp_path)
    monkeypatch.setattr(hub, "snapshot", lambda _: tmp_path)
    tokenizer, model = loaded = embeddings._load.__wrapped__("tiny")
    monkeypatch.setattr(embeddings, "_load", lambda _: loaded)
    texts = [text for text in TEXTS if text]
    means = torch.cat([plain(torch.tensor([tokenizer.encode(text).ids]))[0].mean(1) for text in texts]).detach()
    assert model.device.type == device.type
    assert embed(texts) == pytest.approx(torch.nn.functional.normalize(means).numpy(), abs=1e-4)


@pytest.mark.slow
def test_vectors_are_the_masked_mean_of_a_padded_batch(capfd):
    ours = embed(TEXTS)
    assert capfd.readouterr() == ("", "")

    from transformers import AutoModel, AutoTokenizer

    folder = hub.snapshot(embeddings.MODEL)
    batch = AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, truncation=True, max_length=256, return_tensors="pt"
    )
    sums = (AutoModel.from_pretrained(folder)(**batch)[0] * batch.attention_mask[..., None]).sum(1).detach().numpy()
    assert ours.dtype == np.float32
    assert ours == pytest.approx(sums / np.linalg.norm(sums, axis=1, keepdims=True), abs=1e-5)
    assert ours[0] @ ours[1] > 0.6 > 0.3 > ours[0] @ ours[3]


@pytest.mark.slow
def test_threads_and_chunks_change_nothing(monkeypatch):
    expected = embed(TEXTS)
    monkeypatch.setattr(embeddings, "_CHUNK", 2)
    with ThreadPoolExecutor(3) as pool:
        for vectors in pool.map(embed, [TEXTS] * 3):
            assert vectors == pytest.approx(expected, abs=1e-5)
