"""Sentence embeddings, for asking whether two texts mean the same."""

import functools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phrasemill.core import gpus, hub

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DIMENSIONS = 384
MAX_TOKENS = 256  # As in the model's own settings: what follows is ignored.

_BATCH_TOKENS = {"cpu": 2_048, "cuda": 65_536}
_CHUNK = 50_000  # Texts tokenised at once.
_lock = threading.Lock()


def model_for(language: str) -> str:
    """The model that suits a language, which is given by its ISO 639-1 code."""
    return MODEL if language == "en" else MULTILINGUAL_MODEL


def embed(texts: Sequence[str], model: str = MODEL) -> NDArray[np.float32]:
    """One unit-length row for each text, so that a dot product is a cosine."""
    rows: dict[str, int] = {}
    order = [rows.setdefault(text, len(rows)) for text in texts]
    distinct = list(rows)
    vectors = np.empty((len(distinct), DIMENSIONS), np.float32)
    for start in range(0, len(distinct), _CHUNK):
        _fill(vectors[start : start + _CHUNK], distinct[start : start + _CHUNK], model)
    return vectors if len(distinct) == len(order) else vectors[order]


def _fill(vectors: NDArray[np.float32], texts: list[str], name: str) -> None:
    import torch

    with _lock:
        tokenizer, model = _load(name)
    tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    for batch in batches(tokens, _BATCH_TOKENS[model.device.type]):
        with torch.inference_mode():
            states = model(input_ids=torch.tensor([tokens[row] for row in batch], device=model.device))[0]
            vectors[batch] = torch.nn.functional.normalize(states.mean(1), dim=1).cpu().numpy()


def batches(tokens: list[list[int]], budget: int) -> Iterator[list[int]]:
    """Batches of rows of one length, which need neither padding nor a mask."""
    by_length: dict[int, list[int]] = {}
    for row, ids in enumerate(tokens):
        by_length.setdefault(len(ids), []).append(row)
    for length, rows in sorted(by_length.items()):
        size = budget // length
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


@functools.cache
def _load(name: str) -> tuple[Any, Any]:
    import torch
    from tokenizers import Tokenizer
    from transformers import BertModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    folder = hub.snapshot(name)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text.
    with hub.loading:
        model: Any = BertModel.from_pretrained(folder, dtype=torch.float32)
    return tokenizer, for_inference(model)


def for_inference(model: Any) -> Any:
    """A float32 encoder, on the GPU if there is one, and otherwise with the processor's fastest products."""
    import torch

    model.to(gpus.choose_device())
    has_avx512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if model.device.type == "cpu" and has_avx512:
        for layer in model.modules():
            if isinstance(layer, torch.nn.Linear) and layer.bias is not None:
                _use_onednn(layer)
    return model.eval()


def _use_onednn(layer: Any) -> None:
    """The same float32 product, which on AMD's processors is nearly twice as fast as torch's default."""
    from torch.nn.functional import linear

    weight, bias = layer.weight.detach().to_mkldnn(), layer.bias.detach().to_mkldnn()
    layer.forward = lambda inputs: linear(inputs.to_mkldnn(), weight, bias).to_dense()
