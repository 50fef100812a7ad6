"""What the maker of the saved examples and their tests must agree on."""

import torch

from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.training.loss import summed_loss

PROMPT = "Say this in other words."


@torch.no_grad()
def loss_of(folder):
    """On one sentence. It changes if the weights or the tokenizer come to be read in another way."""
    saved = SavedModel.load(folder)
    text = Sequences.of(saved.tokenizer.encode(["cheap hotels in oslo"]))
    batch = Batch.of(text if saved.model.reads_source else None, text, saved.tokenizer.special.start)
    return summed_loss(saved.model(batch), batch.labels).item()
