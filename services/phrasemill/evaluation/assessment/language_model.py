"""A pre-trained language model's likelihoods and states as a judge's features. They see whether a query makes sense.

The model is a masked one, so it shares nothing with the generators. It also tells spliced queries from real ones
better than a causal model of twice its size, since it judges each word by the words on both sides.
"""

import functools
import threading
from typing import Any

import numpy as np
import polars as pl

from phrasemill.core import gpus, hub
from phrasemill.evaluation.assessment.queries import Array
from phrasemill.text.embeddings import batches

_ENGLISH, _MULTILINGUAL = "distilbert/distilbert-base-uncased", "distilbert/distilbert-base-multilingual-cased"
_MAX_TOKENS = 64
_BATCH_TOKENS = 1_024
_PASSES = 3
"""Each pass masks every third token, in place of a pass for each token."""
_LIKELIHOOD_WEIGHT, _STATES_WEIGHT = 0.1, 0.3
"""Against the classifier's ridge. Unweighted, hundreds of states would drown a few likelihoods."""
_lock = threading.Lock()


def model_for(language: str) -> str:
    return _ENGLISH if language == "en" else _MULTILINGUAL


def features(texts: pl.Series, model: str) -> Array:
    """For each text, statistics of its tokens' pseudo-log-likelihoods, and the mean of its last layer's states.

    The statistics come with their squares, so that a linear model sees texts that are too likely and too unlikely.
    """
    likelihoods, states = map(_standardised, _read(texts.to_list(), model))
    likelihoods = np.hstack([likelihoods, _standardised(np.square(likelihoods))])
    return np.hstack([_LIKELIHOOD_WEIGHT * likelihoods, _STATES_WEIGHT / np.sqrt(states.shape[1]) * states])


def _read(texts: list[str], name: str) -> tuple[Array, Array]:
    """Probabilities are among the tokens that the texts use, which saves most of the output layer's work."""
    import torch
    from torch.nn.functional import linear, normalize

    with _lock:
        tokenizer, model = _load(name)
    mask, unknown = map(tokenizer.token_to_id, ("[MASK]", "[UNK]"))
    encoded = (each.ids for each in tokenizer.encode_batch_fast(texts))
    lines = [[first, *(inner or [unknown]), last] for first, *inner, last in encoded]
    rows, likelihoods, states = [], [], []
    with torch.inference_mode():
        used = torch.tensor(sorted({token for line in lines for token in line}), device=model.device)
        weight, bias = model.vocab_projector.weight[used], model.vocab_projector.bias[used]
        for batch in batches(lines, _BATCH_TOKENS):
            tokens = torch.tensor([lines[row] for row in batch], device=model.device)
            chosen, means = torch.zeros_like(tokens, dtype=torch.float32), []
            for first in range(1, min(1 + _PASSES, tokens.shape[1] - 1)):
                places, masked = slice(first, -1, _PASSES), tokens.clone()
                masked[:, places] = mask
                hidden = model.distilbert(input_ids=masked)[0]
                head = model.vocab_layer_norm(model.activation(model.vocab_transform(hidden[:, places])))
                scores = linear(head, weight, bias).float().log_softmax(2)
                chosen[:, places] = scores.gather(2, torch.searchsorted(used, tokens)[:, places, None])[..., 0]
                means.append(hidden.float().mean(1))
            rows += batch
            likelihoods.append(_statistics(chosen[:, 1:-1].cpu().numpy()))
            states.append(normalize(torch.stack(means).mean(0)).cpu().numpy())
    order = np.argsort(rows)
    return np.concatenate(likelihoods, dtype=float)[order], np.concatenate(states, dtype=float)[order]


def _statistics(log_probabilities: Array) -> Array:
    """Of each row: the sum, mean, least, greatest and spread, and the values of the first and last tokens."""
    summaries = [summary(log_probabilities, axis=1) for summary in (np.sum, np.mean, np.min, np.max, np.std)]
    return np.column_stack([*summaries, log_probabilities[:, 0], log_probabilities[:, -1]])


def _standardised(columns: Array) -> Array:
    return np.asarray((columns - columns.mean(0)) / (columns.std(0) + 1e-6))


@functools.cache
def _load(name: str) -> tuple[Any, Any]:
    from tokenizers import Tokenizer
    from transformers import DistilBertForMaskedLM
    from transformers.utils import logging

    from phrasemill.nn import devices

    logging.disable_progress_bar()
    devices.limit_kernel_cache()
    folder, device = hub.snapshot(name), gpus.choose_device()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "[MASK]" in a query is text.
    with hub.loading:
        model: Any = DistilBertForMaskedLM.from_pretrained(folder, dtype=devices.choose_precision("auto", device))
    return tokenizer, model.to(device).eval()
