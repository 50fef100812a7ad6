from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from phrasemill.core import hub
from phrasemill.text import embeddings
from phrasemill.text.embeddings import embed

TEXTS = ["cheap flights", "low cost airfare", "", "how long should a dog sleep", "cheap flights", "word " * 400]


def test_no_texts_need_no_model():
    assert embed([]).shape == (0, embeddings.DIMENSIONS)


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
