"""A Markov baseline: counts of character n-grams, interpolated with absolute discounting.

The counts are taken before the first update. Training fits only the discounts, one for each length of context, on
leave-one-out probabilities: with the predicted character counted, the best discount would be none.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.model import Model, State
from phrasemill.v1.model_pb2 import Shape

_PRIME = 2**42 - 11  # A context's hash stays under it, so that the hash and a token fit in 63 bits.
_MERGE_EVERY = 2**22


class Counts(nn.Module):
    """The n-grams of one length, as sorted `context * vocabulary + token`."""

    keys: Tensor
    counts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(0, dtype=torch.long))
        self.register_buffer("counts", torch.zeros(0, dtype=torch.long))

    def add(self, keys: Tensor) -> None:
        counts = torch.cat([self.counts, torch.ones_like(keys)])
        self.keys, places = torch.cat([self.keys, keys]).unique(return_inverse=True)
        self.counts = torch.zeros_like(self.keys).index_add_(0, places, counts)

    def forward(self, contexts: Tensor, vocabulary: int) -> Tensor:
        """[contexts, vocabulary]: how often each token followed."""
        first, last = (torch.searchsorted(self.keys, (contexts + more) * vocabulary) for more in (0, 1))
        rows = torch.repeat_interleave(last - first)
        places = torch.arange(len(rows), device=rows.device) + (last - (last - first).cumsum(0))[rows]
        table = torch.zeros(len(contexts), vocabulary, device=rows.device)
        return table.index_put_((rows, self.keys[places] % vocabulary), self.counts[places].float())

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        for name in ("keys", "counts"):  # Their size is the corpus's, not the shape's.
            if (saved := state_dict.get(prefix + name)) is not None:
                setattr(self, name, getattr(self, name).new_empty(saved.shape))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class Markov(Model):
    needs = ("window",)
    gains_from_bfloat16 = False
    pads = False

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.orders = nn.ModuleList(Counts() for _ in range(shape.window + 1))
        self.discounts = nn.Parameter(torch.ones(shape.window + 1))

    def embeddings(self) -> nn.Module:
        return nn.Identity()

    def observe(self, batches: Iterable[Batch]) -> None:
        waiting: list[Tensor] = []
        for batch in batches:
            contexts = torch.stack(list(self._contexts(self._windows(batch.inputs))))
            waiting.append(contexts * self.shape.vocabulary + batch.labels)
            if sum(keys.shape[1] for keys in waiting) > _MERGE_EVERY:
                self._count(waiting)
        self._count(waiting)

    def forward(self, batch: Batch) -> Tensor:
        return self._predict(self._windows(batch.inputs), batch.labels if self.training else None)

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        past = state.per_row[0][:, 1:] if state.position else tokens[:, None].expand(-1, self.shape.window)
        state.per_row = [torch.cat([past, tokens[:, None]], 1)]
        return self._predict(state.per_row[0], None)

    def _count(self, waiting: list[Tensor]) -> None:
        for order, keys in zip(self.orders, torch.cat(waiting, 1) if waiting else [], strict=False):
            assert isinstance(order, Counts)
            order.add(keys)
        waiting.clear()

    def _windows(self, inputs: Sequences) -> Tensor:
        tokens, window = inputs.pad(inputs.tokens), self.shape.window
        return inputs.unpad(torch.cat([tokens[:, :1].expand(-1, window), tokens], 1).unfold(1, window + 1, 1))

    def _contexts(self, windows: Tensor) -> Iterator[Tensor]:
        """A hash of the last 0, 1, 2 ... tokens."""
        context = torch.zeros_like(windows[:, 0])
        for back in range(1, self.shape.window + 2):
            yield context
            context = (context * 1_000_003 + windows[:, -back] + 1) % _PRIME

    def _predict(self, windows: Tensor, left_out: Tensor | None) -> Tensor:
        vocabulary = self.shape.vocabulary
        own = None if left_out is None else F.one_hot(left_out, vocabulary)
        probabilities = torch.full((len(windows), vocabulary), 1 / vocabulary, device=windows.device)
        for order, discount, context in zip(
            self.orders, self.discounts.sigmoid(), self._contexts(windows), strict=True
        ):
            counts = order(context, vocabulary)
            counts = counts if own is None else (counts - own).clamp_(min=0)
            kept = (counts - discount * (counts > 0)) / counts.sum(1, keepdim=True).clamp(min=1)
            probabilities = kept + (1 - kept.sum(1, keepdim=True)).clamp(min=1e-9) * probabilities
        return probabilities.clamp(min=1e-30).log()
