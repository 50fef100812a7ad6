"""Sampling and beam search over the model contract. A row leaves the batch as soon as it is finished."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from phrasemill.nn.batch import Sequences
from phrasemill.nn.devices import cache_sized, round_up
from phrasemill.nn.hypothesis import Hypothesis
from phrasemill.nn.model import Model


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0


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
) -> list[list[int] | None]:
    """`count` continuations of `prefix`. One that has not ended within `limit` tokens is None.

    If the model has `reusable_rows`, only so many samples run at once on a CPU, and one that ends makes way for the
    next. The work then stays in the cache and keeps its size, and oneDNN compiles a kernel for each new size.
    """

    def drawn(scores: Tensor) -> Tensor:
        check()
        return torch.cat([draw(scores[rows], sampling, generator) for rows in cache_sized(scores)])

    reused = model.reusable_rows if model.device.type == "cpu" else 0
    scores, state = model.start(None, prefix, count, limit - 1)
    firsts, fresh = drawn(scores.expand(count, -1)), state.per_row
    tokens, lengths = firsts.new_zeros(count, limit, dtype=torch.int32), torch.ones_like(firsts)
    tokens[:, 0] = firsts
    (waiting,) = ((firsts != end) & (lengths < limit)).nonzero(as_tuple=True)
    alive, waiting = waiting.tensor_split([reused or count])
    chosen, kept, moved = firsts[alive], torch.zeros_like(alive), True
    while len(alive):
        size = round_up(max(len(alive), min(count, reused // 32)), 2) if reused else len(alive)
        if moved:
            state.select(F.pad(kept, (0, size - len(alive)))[None])
        chosen = drawn(model.step(state, F.pad(chosen, (0, size - len(alive))))[: len(alive)])
        places = lengths[alive]
        tokens[alive, places], lengths[alive] = chosen.int(), places + 1
        going = (chosen != end) & (places + 1 < limit)
        if len(waiting):
            free = (~going).nonzero()[: len(waiting), 0]
            started, waiting = waiting.tensor_split([len(free)])
            alive[free], chosen[free], going[free] = started, firsts[started], True
            state.per_row = [
                now.index_copy_(0, free, first.expand(len(free), -1))
                for now, first in zip(state.per_row, fresh, strict=True)
            ]
        (kept,) = going.nonzero(as_tuple=True)
        alive, chosen, moved = alive[kept], chosen[kept], len(kept) < len(alive)
    flat = tokens[torch.arange(limit, device=tokens.device) < lengths[:, None]].tolist()
    spans = itertools.pairwise([0, *lengths.cumsum(0).tolist()])
    return [flat[first : last - 1] if flat[last - 1] == end else None for first, last in spans]


def draw(scores: Tensor, sampling: Sampling, generator: torch.Generator) -> Tensor:
    """One token for each row.

    Top-p needs no sort: a token is in the nucleus if the likelier ones have less than p together, so a draw that
    falls outside is repeated among the tokens that are likelier than it.
    """
    candidates = None
    if 0 < sampling.top_k < scores.shape[1]:
        scores, candidates = scores.topk(sampling.top_k)
    probabilities = (scores.float() / sampling.temperature).softmax(-1)
    rows = torch.arange(len(scores), device=scores.device)
    chosen = torch.zeros_like(rows)
    while len(rows):
        cumulative = probabilities.cumsum(-1)
        points = torch.rand(len(rows), 1, generator=generator, device=rows.device) * cumulative[:, -1:]
        picks = torch.searchsorted(cumulative, points, right=True).clamp_(max=cumulative.shape[1] - 1)
        chosen[rows] = picks[:, 0]
        if sampling.top_p >= 1:
            break
        likelier = probabilities.where(probabilities > probabilities.gather(1, picks), 0)
        outside = likelier.sum(-1) >= sampling.top_p
        rows, probabilities = rows[outside], likelier[outside]
    return chosen if candidates is None else candidates.gather(1, chosen[:, None])[:, 0]


@torch.inference_mode()
def beam_search(
    model: Model,
    source: Sequences | None,
    prefix: Sequence[int],
    end: int,
    beams: int,
    limits: Sequence[int],
    check: Callable[[], None] = lambda: None,
) -> list[list[Hypothesis]]:
    """Up to `beams` hypotheses for each source, best first, each ended within that source's limit.

    It ranks and stops as `transformers` does by default, and one beam is greedy search.
    """
    scores, state = model.start(source, prefix, len(limits) * beams, max(limits) - 1)
    finished: list[list[Hypothesis]] = [[] for _ in limits]
    active = list(range(len(limits)))
    totals = torch.zeros(len(limits), 1, device=scores.device)
    tokens = torch.zeros(len(limits), 0, dtype=torch.long, device=scores.device)
    for length in range(1, max(limits) + 1):
        check()
        best, parents, chosen = _best_continuations(scores, totals, 2 * beams)
        ended = chosen == end
        lines, ranks = ended[:, :beams].nonzero(as_tuple=True)
        endings = zip(lines.tolist(), tokens[parents[lines, ranks]].tolist(), best[lines, ranks].tolist(), strict=True)
        for line, sequence, total in endings:
            found = [*finished[active[line]], Hypothesis(sequence, total / length)]
            finished[active[line]] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:beams]
        totals, ranks = best.masked_fill(ended, -torch.inf).topk(min(beams, best.shape[1]))
        going = [
            line
            for line, (index, total) in enumerate(zip(active, totals[:, 0].tolist(), strict=True))
            if length < limits[index] and (len(finished[index]) < beams or total / length > finished[index][-1].score)
        ]
        if not going:
            break
        active, totals = [active[line] for line in going], totals[going]
        parents, chosen = parents.gather(1, ranks)[going], chosen.gather(1, ranks)[going].flatten()
        if beams > 1 or len(going) < state.sources:
            state.select(parents)
        tokens = torch.cat([tokens[parents.flatten()], chosen[:, None]], 1)
        scores = model.step(state, chosen)
    return finished


def _best_continuations(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each source, its best continuations' total log-probabilities, parent rows and tokens."""
    sources, width = totals.shape
    count = min(count, scores.shape[1])
    tops = (scores[rows].log_softmax(-1, torch.float32).topk(count) for rows in cache_sized(scores))
    values, tokens = zip(*tops, strict=True)
    best, places = (torch.cat(values) + totals.view(-1, 1)).view(sources, -1).topk(count)
    parents = places // count + width * torch.arange(sources, device=scores.device)[:, None]
    return best, parents, torch.cat(tokens).view(sources, -1).gather(1, places)
