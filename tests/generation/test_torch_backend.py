"""The PyTorch back end on each device, in the precision that it chooses there."""

import pytest
from fixtures.models import made_up_pairs

from phrasemill.generation.torch_backend import TorchBackend
from phrasemill.nn import card as cards
from phrasemill.nn.tokenizer import Tokenizer


@pytest.mark.parametrize("graphs", ["0", "1"])
def test_it_writes_what_the_model_learnt(device, graphs, paraphrase_model, monkeypatch):
    monkeypatch.setenv("PHRASEMILL_CUDA_GRAPHS", graphs)
    words = Tokenizer.load(paraphrase_model, cards.read(paraphrase_model).special_tokens)
    sources, targets = zip(*made_up_pairs(20), strict=True)
    backend = TorchBackend(paraphrase_model, "auto")
    found = backend.search(words.encode(sources), words.prefix(), 4, [30] * 20, lambda: None)
    assert sum(map(str.__eq__, words.decode([each[0].tokens for each in found]), targets)) >= 16
