"""Sampling and beam search over the model contract. Finished rows leave the batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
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
    """Sample `count` continuations of `prefix`. One that has not ended within `limit` tokens is None.

    Finished rows are dropped in groups, so that the batch takes only a few sizes. oneDNN compiles a kernel for each
    new size, which makes a character model about a third slower.
    """

    def uniform(rows: Tensor) -> Tensor:
        return torch.rand(len(rows), generator=generator, device=model.device)

    scores, state = model.start(None, prefix, count, limit - 1)
    active = torch.arange(count, device=model.device)
    state.select(torch.zeros_like(active)[None])  # Every sample starts from the prefix's one row.
    scores = scores.expand(count, -1)
    tokens, is_finished = active.new_empty(count, limit), torch.zeros_like(active, dtype=torch.bool)
    for length in range(1, limit + 1):
        check()
        chosen = torch.cat([draw(scores[rows], sampling, uniform) for rows in cache_sized(scores)])
        tokens[active, length - 1] = chosen
        is_finished |= chosen == end
        size = round_up(int((~is_finished).sum()), bits=2)
        if not size or length == limit:
            break
        if size < len(active):
            kept = is_finished.argsort(stable=True)[:size]
            state.select(kept[None])
            active, chosen, is_finished = active[kept], chosen[kept], is_finished[kept]
        scores = model.step(state, chosen)
    return [row[: row.index(end)] if end in row else None for row in tokens[:, :length].tolist()]


def draw(scores: Tensor, sampling: Sampling, uniform: Callable[[Tensor], Tensor]) -> Tensor:
    """Sample a token for each row. `uniform` gives a random number in [0, 1) for each row index that it is passed.

    Top-p (nucleus) sampling is done by rejection, which avoids sorting the vocabulary. A token is in the nucleus if the
    likelier tokens together have less than p, so a draw outside it is repeated among the tokens that are likelier.
    """
    candidates = None
    if 0 < sampling.top_k < scores.shape[1]:
        scores, candidates = scores.topk(sampling.top_k)
    probabilities = (scores.float() / sampling.temperature).softmax(-1)
    rows = torch.arange(len(scores), device=scores.device)
    chosen = torch.zeros_like(rows)
    while len(rows):
        cumulative = probabilities.cumsum(-1)
        points = uniform(rows)[:, None] * cumulative[:, -1:]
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
