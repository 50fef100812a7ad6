"""Natural language inference: how likely it is that one English text follows from another."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phrasemill.core import hub

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
MAX_TOKENS = 512

_BATCH = 32
_lock = threading.Lock()


def entailment(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
    """For each premise and hypothesis, the probability that the first entails the second."""
    import torch

    with _lock:
        model = _model()
    tokens = [encoding.ids for encoding in tokenizer().encode_batch_fast(list(pairs))]
    order = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
    found = np.empty(len(tokens), np.float32)
    for start in range(0, len(order), _BATCH):
        rows = order[start : start + _BATCH]
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(tokens[row]) for row in rows], True, 1).to(model.device)
        with torch.inference_mode():
            found[rows] = model(input_ids=ids, attention_mask=ids != 1).logits.softmax(1)[:, 1].cpu().numpy()
    return found


@functools.cache
def tokenizer() -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(hub.snapshot(MODEL) / "tokenizer.json"))
    loaded.no_padding()
    loaded.enable_truncation(MAX_TOKENS)
    loaded.encode_special_tokens = True  # "</s>" in a text is text.
    return loaded


@functools.cache
def _model() -> Any:
    from transformers import RobertaForSequenceClassification
    from transformers.utils import logging

    from phrasemill.text.embeddings import for_inference

    logging.disable_progress_bar()
    return for_inference(RobertaForSequenceClassification.from_pretrained(hub.snapshot(MODEL)))
