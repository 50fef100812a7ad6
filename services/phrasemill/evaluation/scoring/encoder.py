"""Runs a pre-trained encoder to get each token's vector, for BERTScore. Of scoring, only this file needs torch."""

import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.nn.devices import limit_kernel_cache
from phrasemill.text.embeddings import for_inference

Ids = tuple[int, ...]

_BATCH_TOKENS = {"cpu": 512, "cuda": 32_768}
_loading = threading.Lock()


class Tokens(NamedTuple):
    ids: Ids
    is_cut: bool  # whether the text was longer than the model reads


class TokenStates(NamedTuple):
    vectors: Array  # a row of length 1 for each token
    weights: Array  # equal shares of 1, but none for the start and end tokens


class Encoder:
    """A model up to one of its layers. Safe to share between threads."""

    def __init__(self, folder: Path, layer: int) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer
        from transformers.utils import logging

        logging.disable_progress_bar()
        limit_kernel_cache()
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if layer > config.num_hidden_layers:
            raise InvalidInput(f"bertscore.layer must be at most {config.num_hidden_layers} for this model")
        config.num_hidden_layers = layer
        with hub.loading:
            model, report = AutoModel.from_pretrained(
                folder,
                config=config,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        if missing := sorted(name for name in report["missing_keys"] if not name.startswith(("pooler.", "decoder."))):
            raise ValueError(f"its weights lack {missing[0]}")
        self._model = for_inference(model.get_encoder() if config.is_encoder_decoder else model)
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._unweighted = [each for each in (tokenizer.cls_token_id, tokenizer.sep_token_id) if each is not None]
        self._padding = tokenizer.pad_token_id or 0
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(tokenizer.model_max_length if tokenizer.model_max_length < 1 << 20 else 512)
        self._marks_spaces = type(self._tokenizer.pre_tokenizer).__name__ == "ByteLevel"

    def tokenize(self, texts: Sequence[str], prefix_space: bool) -> list[Tokens]:
        prefix = " " if prefix_space and self._marks_spaces else ""
        encodings = self._tokenizer.encode_batch_fast([text and prefix + text for text in map(str.strip, texts)])
        return [Tokens(tuple(each.ids), bool(each.overflowing)) for each in encodings]

    def encode(
        self, texts: Sequence[Tokens], known: Mapping[Ids, TokenStates], check: Callable[[], None]
    ) -> dict[Ids, TokenStates]:
        """`known`, and the states of each other distinct text. `check` is called now and then, and may raise."""
        states = {(): TokenStates(np.zeros((0, 0)), np.zeros(0)), **known}
        new = sorted(dict.fromkeys(each.ids for each in texts if each.ids not in states), key=len, reverse=True)
        for batch in _batches(new, _BATCH_TOKENS[self._model.device.type]):
            check()
            states.update(zip(batch, self._run(batch), strict=True))
        return states

    def _run(self, batch: list[Ids]) -> list[TokenStates]:
        mask = np.arange(len(batch[0])) < np.array(list(map(len, batch)))[:, None]
        ids = np.full(mask.shape, self._padding)
        ids[mask] = np.concatenate(batch)
        with torch.inference_mode():
            inputs = [torch.from_numpy(each).to(self._model.device) for each in (ids, mask)]
            hidden = self._model(input_ids=inputs[0], attention_mask=inputs[1])[0]
            vectors = torch.nn.functional.normalize(hidden, dim=2).cpu().numpy()
        counted = mask & ~np.isin(ids, self._unweighted)
        weights = counted / np.maximum(counted.sum(1, keepdims=True), 1)
        return [TokenStates(vectors[row, : len(each)], weights[row, : len(each)]) for row, each in enumerate(batch)]


def load(name: str, layer: int) -> Encoder:
    """The model of that name on the hub, or in that folder. The last two stay in memory."""
    with _loading:
        return _load(name, layer)


@functools.lru_cache(2)
def _load(name: str, layer: int) -> Encoder:
    is_folder = name.startswith((".", "~/")) or Path(name).is_absolute()
    folder = Path(name).expanduser() if is_folder else hub.snapshot(name)
    if not (folder / "config.json").is_file():
        raise InvalidInput(f"{name} has no config.json; name a folder that Transformers saved a model in")
    try:
        return Encoder(folder, layer)
    except (OSError, ValueError, AttributeError, NotImplementedError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InvalidInput(f"{name} cannot serve BERTScore ({cause}); choose an encoder such as roberta-base") from None


def _batches(texts: list[Ids], budget: int) -> Iterator[list[Ids]]:
    """Runs of texts, which are sorted longest first, so that a batch holds next to no padding."""
    start = 0
    while start < len(texts):
        size = max(1, budget // len(texts[start]))
        yield texts[start : start + size]
        start += size
