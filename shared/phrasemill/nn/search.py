"""Sampling and beam search over the model contract. A step keeps its results on the device; see `stepping`."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from phrasemill.nn import stepping
from phrasemill.nn.batch import Sequences
from phrasemill.nn.devices import cache_sized
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.nn.model import Model, State
from phrasemill.nn.stepping import Pace

_RESOLUTION = 2**-24  # Of a random number in float32.


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    bias: Tensor | None = None
    """[vocabulary], on the model's device: added to the scores, before the temperature."""


@torch.inference_mode()
def sample(
    model: Model,
    prefix: Sequence[int],
    end: int,
    count: int,
    limit: int,
    sampling: Sampling,
    generator: torch.Generator,
    check: Callable[[], None] = lambda: None,
    pace: Pace | None = None,
    source: Sequences | None = None,
) -> list[list[int] | None]:
    """Sample `count` continuations of `prefix`. One that has not ended within `limit` tokens is None.

    With a `source` of `count` rows, each has one sample.
    """
    pace = pace or Pace.of(model.device)
    check()
    scores, state = model.start(source, prefix, count, limit - 1)
    if source is None:  # All start from the prefix's one row.
        state.select(torch.zeros(1, count, dtype=torch.long, device=model.device))
    samples = _Samples(count, limit, end, sampling, generator, fixed=pace is not Pace.WATCHED)
    samples.prepare()
    samples.choose(scores.expand(count, -1))
    stepping.run(samples, model, state, limit - 1, pace, check)
    return [row[: row.index(end)] if end in row else None for row in samples.tokens[:, : int(samples.length)].tolist()]


class _Samples(stepping.Search):
    size_bits = 2  # oneDNN compiles a kernel for each new size, which makes a character model about a third slower.

    def __init__(
        self, count: int, limit: int, end: int, sampling: Sampling, generator: torch.Generator, *, fixed: bool
    ) -> None:
        self._end, self._sampling, self._generator = end, sampling, generator
        self._active = torch.arange(count, device=generator.device)
        self._noise = torch.empty(_most_draws(sampling.top_p), count, device=generator.device) if fixed else None
        self.tokens, self.length = self._active.new_empty(count, limit), self._active.new_zeros(1)
        self.is_finished = torch.zeros_like(self._active, dtype=torch.bool)

    def prepare(self) -> None:
        if self._noise is not None:
            self._noise.uniform_(generator=self._generator)

    def choose(self, scores: Tensor) -> None:
        self._chosen = torch.cat([self._draw(scores[rows], self._active[rows]) for rows in cache_sized(scores)])
        self.tokens.index_put_((self._active, self.length), self._chosen)
        self.is_finished |= self._chosen == self._end
        self.length += 1

    def advance(self, model: Model, state: State) -> None:
        self.choose(model.step(state, self._chosen))

    def keep(self, lines: Tensor, state: State) -> None:
        state.select(lines[None] if state.sources == 1 else lines[:, None])
        self._active, self._chosen, self.is_finished = self._active[lines], self._chosen[lines], self.is_finished[lines]

    def _draw(self, scores: Tensor, samples: Tensor) -> Tensor:
        if self._noise is None:
            chance = self._generator
            return draw(
                scores, self._sampling, lambda rows: torch.rand(len(rows), generator=chance, device=rows.device)
            )
        noise = iter(self._noise.index_select(1, samples))
        return draw(scores, self._sampling, lambda _: next(noise), fixed=True)


def draw(scores: Tensor, sampling: Sampling, uniform: Callable[[Tensor], Tensor], *, fixed: bool = False) -> Tensor:
    """Sample a token for each row. `uniform` gives a random number in [0, 1) for each row index that it is passed.

    Top-p (nucleus) sampling is done by rejection, which avoids sorting the vocabulary. A token is in the nucleus if the
    likelier tokens together have less than p, so a draw outside it is repeated among the tokens that are likelier.
    With `fixed`, every row takes part in a fixed number of draws, so the host never asks which rows are left.
    """
    candidates, scores = None, scores if sampling.bias is None else scores + sampling.bias
    if 0 < sampling.top_k < scores.shape[1]:
        scores, candidates = scores.topk(sampling.top_k)
    probabilities = (scores.float() / sampling.temperature).softmax(-1)
    rows = torch.arange(len(scores), device=scores.device)
    chosen, outside = torch.zeros_like(rows), torch.ones_like(rows, dtype=torch.bool)
    for _ in range(_most_draws(sampling.top_p)) if fixed else itertools.count():
        cumulative = probabilities.cumsum(-1)
        points = uniform(rows)[:, None] * cumulative[:, -1:]
        picks = torch.searchsorted(cumulative, points, right=True).clamp_(max=cumulative.shape[1] - 1)
        chosen[rows] = picks[:, 0].where(outside, chosen) if fixed else picks[:, 0]
        if sampling.top_p >= 1:
            break
        probabilities = probabilities.where(probabilities > probabilities.gather(1, picks), 0)
        outside = probabilities.sum(-1) >= sampling.top_p
        if not fixed:
            rows, probabilities = rows[outside], probabilities[outside]
            if not len(rows):
                break
    return chosen if candidates is None else candidates.gather(1, chosen[:, None])[:, 0]


def _most_draws(top_p: float) -> int:
    """How many draws reach the nucleus, but for a chance below a random number's resolution: five for a p of 0.95.

    Each miss multiplies the remaining mass by a uniform number or less, so misses are at most Poisson with mean -ln p.
    """
    draws, exactly, more = 1, top_p, 1 - top_p
    while more > _RESOLUTION:
        exactly *= -math.log(top_p) / draws
        draws, more = draws + 1, more - exactly
    return draws


@torch.inference_mode()
def beam_search(
    model: Model,
    source: Sequences | None,
    prefix: Sequence[int],
    end: int,
    beams: int,
    limits: Sequence[int],
    check: Callable[[], None] = lambda: None,
    pace: Pace | None = None,
) -> list[list[Hypothesis]]:
    """Up to `beams` hypotheses for each source, best first, each ended within that source's limit.

    It ranks and stops as `transformers` does by default, and one beam is greedy search.
    """
    check()
    scores, state = model.start(source, prefix, len(limits) * beams, max(limits) - 1)
    search = _Beams(limits, beams, end, scores.device)
    search.choose(scores)
    stepping.run(search, model, state, max(limits) - 1, pace or Pace.of(model.device), check)
    return [
        [Hypothesis(row[: row.index(end)], score) for row, score in zip(*found, strict=True) if score > -math.inf]
        for found in zip(search.found[:, :, : int(search.length)].tolist(), search.scores.tolist(), strict=True)
    ]


class _Beams(stepping.Search):
    size_bits = 64

    def __init__(self, limits: Sequence[int], beams: int, end: int, device: torch.device) -> None:
        self._beams, self._end = beams, end
        self._limits = torch.tensor(limits, device=device)
        self._active = torch.arange(len(limits), device=device)
        self._totals = torch.zeros(len(limits), 1, device=device)
        self._tokens = self._active.new_full((len(limits), max(limits)), end)
        """[rows, longest]: each beam so far, filled up with end tokens."""
        self.found = self._active.new_full((len(limits), beams, max(limits)), end)
        """[sources, beams, longest]: the finished hypotheses, best first."""
        self.scores = torch.full((len(limits), beams), -math.inf, dtype=torch.float64, device=device)
        self.length = self._active.new_zeros(1)
        self.is_finished = torch.zeros_like(self._active, dtype=torch.bool)

    def choose(self, scores: Tensor) -> None:
        beams, length = self._beams, self.length + 1
        best, parents, chosen = _best_continuations(scores, self._totals, 2 * beams)
        ended = chosen == self._end
        is_kept = ended[:, :beams] & ~self.is_finished[:, None]
        worst = self._record((best[:, :beams].double() / length).where(is_kept, -math.inf), parents[:, :beams])
        self._totals, ranks = best.masked_fill(ended, -math.inf).topk(min(beams, best.shape[1]))
        self._parents, self._chosen = parents.gather(1, ranks), chosen.gather(1, ranks)
        self._tokens = self._tokens[self._parents.flatten()].index_copy_(1, self.length, self._chosen.view(-1, 1))
        self.is_finished |= (length >= self._limits) | (self._totals[:, 0].double() / length <= worst)
        self.length = length

    def advance(self, model: Model, state: State) -> None:
        if self._beams > 1 or len(self._parents) < state.sources:
            state.select(self._parents)
        self.choose(model.step(state, self._chosen.flatten()))

    def keep(self, lines: Tensor, state: State) -> None:
        """The state follows in `advance`, so that its cache is copied once."""
        self._tokens = self._tokens.unflatten(0, self._parents.shape)[lines].flatten(0, 1)
        self._parents, self._chosen, self._totals = self._parents[lines], self._chosen[lines], self._totals[lines]
        self._active, self._limits, self.is_finished = self._active[lines], self._limits[lines], self.is_finished[lines]

    def _record(self, scores: Tensor, rows: Tensor) -> Tensor:
        """Rank the hypotheses that end now among the earlier ones. Returns each source's worst score that is kept."""
        scores, order = torch.cat([self.scores[self._active], scores], 1).sort(descending=True, stable=True)
        tokens = torch.cat([self.found[self._active], self._tokens[rows]], 1)
        self.scores[self._active] = scores[:, : self._beams]
        self.found[self._active] = tokens.take_along_dim(order[:, : self._beams, None], 1)
        return scores[:, self._beams - 1]


def _best_continuations(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each source, its best continuations' total log-probabilities, parent rows and tokens."""
    sources, width = totals.shape
    count = min(count, scores.shape[1])
    tops = (scores[rows].log_softmax(-1, torch.float32).topk(count) for rows in cache_sized(scores))
    values, tokens = zip(*tops, strict=True)
    best, places = (torch.cat(values) + totals.view(-1, 1)).view(sources, -1).topk(count)
    parents = places // count + width * torch.arange(sources, device=scores.device)[:, None]
    return best, parents, torch.cat(tokens).view(sources, -1).gather(1, places)
