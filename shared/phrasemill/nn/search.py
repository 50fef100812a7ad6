"""Sampling and beam search over the model contract. A row leaves the batch as soon as it is finished."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from phrasemill.nn.batch import Sequences
from phrasemill.nn.devices import cache_sized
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
    """`count` continuations of `prefix`. One that has not ended within `limit` tokens is None."""
    scores, state = model.start(None, prefix, count, limit - 1)
    alive = torch.arange(count, device=scores.device)
    scores, parents = scores.expand(count, -1), torch.zeros_like(alive)
    tokens, lengths = alive.new_zeros(count, limit), torch.full_like(alive, -1)
    for step in range(limit):
        check()
        chosen = torch.cat([draw(scores[rows], sampling, generator) for rows in cache_sized(scores)])
        tokens[alive, step] = chosen
        lengths[alive[chosen == end]] = step
        (going,) = (chosen != end).nonzero(as_tuple=True)
        if not len(going) or step == limit - 1:
            break
        if step == 0 or len(going) < len(alive):
            state.select((parents[going] if step == 0 else going)[None])
        alive = alive[going]
        scores = model.step(state, chosen[going])
    rows = tokens[:, : step + 1].tolist()
    return [row[:length] if length >= 0 else None for row, length in zip(rows, lengths.tolist(), strict=True)]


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
