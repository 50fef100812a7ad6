"""Steps a `transformers` LLM through a batch of texts that begin alike: as a prefix tree, or as padded rows."""

import copy
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

_ROOT = -1
_SPARE_TOKENS = 512


class Decoder(Protocol):
    """It is made for one head, the tokens that all texts begin with, and reads that once."""

    def start(self, rows: Sequence[list[int]]) -> Tensor:
        """Begin a batch with what follows the head in each row, and return the scores of each row's next token."""

    def step(self, going: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """Keep the rows `going`, add a token to each, and return the scores of their next."""


class TreeDecoder:
    """Holds a batch as one sequence: a prefix tree of its texts, in which a token attends to its ancestors.

    So the prompt's keys and values are in memory once, and a source is read once for all its samples, as are the words
    with which two samples begin. Rows with a cache each spend most of their time on copies of the prompt.
    """

    def __init__(self, model: Any, head: list[int]) -> None:
        self._model, self._head, self._cache = model, len(head), DynamicCache(config=model.config)
        self._cache.layers = [_GrowingLayer() for _ in self._cache.layers]
        self._seen = torch.ones((1, 0), dtype=torch.bool)
        """For each row, the tokens of the cache that are its text."""
        if head:
            self._extend([head])

    def start(self, rows: Sequence[list[int]]) -> Tensor:
        for layer in self._cache.layers:
            layer.length = self._head  # type: ignore[union-attr]
        self._seen = torch.ones((len(rows), self._head), dtype=torch.bool)
        return self._extend(rows)

    def step(self, going: Sequence[int], tokens: Sequence[int]) -> Tensor:
        self._seen = self._seen[list(going)]
        return self._extend([[token] for token in tokens])

    def _extend(self, rows: Sequence[list[int]]) -> Tensor:
        known = self._seen.shape[1]
        nodes: dict[tuple[int, int], int] = {}  # The place of each new token, by its parent's place and itself.
        mask = torch.zeros((sum(map(len, rows)), known + sum(map(len, rows))), dtype=torch.bool)
        leaves = []
        for seen, row in zip(self._seen, rows, strict=True):
            place = int(seen.nonzero()[-1]) if known else _ROOT
            for token in row:
                if (place, token) not in nodes:
                    new = len(nodes)
                    mask[new, : len(seen)], mask[new, known + new] = seen, True
                    nodes[place, token] = known + new
                place = nodes[place, token]
                seen = mask[place - known]
            leaves.append(place - known)
        mask, model = mask[: len(nodes), : known + len(nodes)], self._model
        self._seen = mask[leaves]
        distinct, places = torch.tensor(leaves, device=model.device).unique(return_inverse=True)
        bias = torch.zeros(mask.shape, dtype=model.dtype).masked_fill_(~mask, -torch.inf)
        output = model(
            torch.tensor([[token for _, token in nodes]], device=model.device),
            attention_mask=bias[None, None].to(model.device),
            position_ids=(mask.sum(1) - 1)[None].to(model.device),
            cache=self._cache,
            use_cache=True,
            logits_to_keep=distinct,
        )
        scores: Tensor = output.logits[0, places]
        return scores


class _GrowingLayer(DynamicLayer):
    """One layer's keys and values, with room to spare. `DynamicLayer` copies them all at every step."""

    length = 0

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        start, self.length = self.length, self.length + keys.shape[2]
        self.keys, self.values = self._written(self.keys, start, keys), self._written(self.values, start, values)
        return self.keys[:, :, : self.length], self.values[:, :, : self.length]

    def get_seq_length(self) -> int:
        return self.length

    def _written(self, held: Tensor | None, start: int, new: Tensor) -> Tensor:
        if held is None or held.shape[2] < self.length:
            room = new.new_empty(*new.shape[:2], new.shape[2] + _SPARE_TOKENS, new.shape[3])
            held = room if held is None else torch.cat([held[:, :, :start], room], 2)
        held[:, :, start : self.length] = new
        return held


class PaddedDecoder:
    """Gives each row a cache of its own, for models with sliding windows or convolutional or recurrent layers.

    The last two cannot skip padding that follows the head, so there each row reads the head itself, after its padding.
    """

    def __init__(self, model: Any, head: list[int]) -> None:
        self._model = model
        self._shared: Any = DynamicCache(config=model.config)
        skips_padding = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in self._shared.layers)
        self._read, self._unread = (len(head), []) if skips_padding else (0, head)
        if self._read:
            model(torch.tensor([head], device=model.device), cache=self._shared, use_cache=True, logits_to_keep=1)

    def start(self, rows: Sequence[list[int]]) -> Tensor:
        inputs = [self._unread + row for row in rows]
        width = max(map(len, inputs))
        tokens = torch.tensor([[0] * (width - len(ids)) + ids for ids in inputs], device=self._model.device)
        mask = [[1] * self._read + [0] * (width - len(ids)) + [1] * len(ids) for ids in inputs]
        self._mask, self._cache = torch.tensor(mask).to(tokens), copy.deepcopy(self._shared)
        self._cache.reorder_cache(tokens.new_zeros(len(rows)))
        return self._scores(tokens)

    def step(self, going: Sequence[int], tokens: Sequence[int]) -> Tensor:
        if len(going) < len(self._mask):
            self._cache.reorder_cache(self._mask.new_tensor(going))
        self._mask = torch.nn.functional.pad(self._mask[list(going)], (0, 1), value=1)
        return self._scores(self._mask.new_tensor(tokens)[:, None])

    def _scores(self, tokens: Tensor) -> Tensor:
        positions = self._mask.cumsum(1)[:, -tokens.shape[1] :] - 1
        output = self._model(
            tokens,
            attention_mask=self._mask,
            position_ids=positions,
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        if output.get("cache") is not self._cache:
            raise ValueError("it does not use the cache of transformers")
        scores: Tensor = output.logits[:, -1]
        return scores


def choose_decoder(model: Any) -> type[TreeDecoder] | type[PaddedDecoder]:
    """A tree needs full attention in every layer, and a model that takes its mask and positions from the caller."""
    is_full = all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)
    return TreeDecoder if is_full and model.is_backend_compatible() else PaddedDecoder
