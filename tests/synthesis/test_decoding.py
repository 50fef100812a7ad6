"""A prefix tree must give each row the scores that the row has alone."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from phrasemill.synthesis import decoding

TOKENS = st.integers(3, 5)  # So few that rows often begin alike, and often are equal.


@pytest.fixture(scope="module")
def model(hub_folder):
    return AutoModelForCausalLM.from_pretrained(hub_folder("llama")).eval()


@settings(max_examples=20)
@given(head=st.lists(TOKENS, max_size=3), data=st.data())
@torch.inference_mode()
def test_every_row_scores_as_it_does_alone_in_every_batch_and_step(model, monkeypatch, head, data):
    monkeypatch.setattr(decoding, "_SPARE_TOKENS", 2)
    decoder = decoding.TreeDecoder(model, head)
    for _ in range(2):
        rows = data.draw(st.lists(st.lists(TOKENS, min_size=1, max_size=3), min_size=1, max_size=4))
        scores = decoder.start(rows)
        for _ in range(3):
            alone = torch.stack([model(torch.tensor([head + row])).logits[0, -1] for row in rows])
            torch.testing.assert_close(scores, alone, atol=1e-4, rtol=0)
            going = sorted(data.draw(st.sets(st.sampled_from(range(len(rows))), min_size=1)))
            rows = [[*rows[index], data.draw(TOKENS)] for index in going]
            scores = decoder.step(going, [row[-1] for row in rows])
