"""Draws visits: how many searches each has, which of them repeat or reword an earlier one, and the pauses between."""

import math
from dataclasses import dataclass

import numpy as np

from phrasemill.core.traffic_model import PAUSE_EDGES, Floats, Integers, Sessions, Step
from phrasemill.generation.traffic import counts

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@dataclass(frozen=True)
class Visits:
    """Visits and their picks are numbered from 0, both in the order of the visits."""

    count: int
    visit: Integers
    """Each request's visit."""
    pick: Integers
    """The pick whose query each request has."""
    delay: Floats
    """Each request's milliseconds from the start of its visit."""
    original: Integers
    """For each pick, the earlier pick that it rewords, or itself."""


def draw(sessions: Sessions, requests: int, chance: np.random.Generator) -> Visits:
    """Visits with exactly that many requests. All visits take their nth step together."""
    lengths = _lengths(sessions.lengths, requests, chance)
    firsts, active = lengths.cumsum() - lengths, np.arange(len(lengths))
    # For each request: its step, and the picks of its visit that it has and that it derives from, counted from 0.
    steps, picks, originals = (np.zeros(requests, np.int64) for _ in range(3))
    delay, made = np.zeros(requests), np.ones(len(lengths), np.int64)
    transitions = sessions.transitions * (np.arange(len(Step)) != Step.FIRST)
    for position in range(1, lengths.max()):
        active = active[lengths[active] > position]
        at, so_far = firsts[active] + position, made[active]
        step = steps[at] = _from_rows(transitions, steps[at - 1], _even_within(steps[at - 1], chance))
        is_pick, last = step <= Step.REWORDED, picks[at - 1]
        another = (last + chance.integers(1, so_far.clip(2))) % so_far
        picks[at] = np.select([is_pick, step == Step.EARLIER], [so_far, another], last)
        originals[at] = np.where(step == Step.NEW, so_far, originals[at - 1])
        made[active] += is_pick
        pause = _from_rows(sessions.pauses, step, chance.random(len(step)))
        delay[at] = delay[at - 1] + 1000 * chance.uniform(PAUSE_EDGES[pause], PAUSE_EDGES[pause + 1])
    visit = np.arange(len(lengths)).repeat(lengths)
    before = (made.cumsum() - made)[visit]
    return Visits(len(lengths), visit, before + picks, delay, (before + originals)[steps <= Step.REWORDED])


def _lengths(survival: Floats, requests: int, chance: np.random.Generator) -> Integers:
    """A stratified sample of lengths that add up to `requests`."""
    count = math.ceil(requests * survival[0] / survival.sum())
    lengths = chance.permutation(counts.at_shares(survival, (np.arange(count) + chance.random()) / count))
    lengths = np.append(lengths, counts.at_shares(survival, chance.random(max(0, requests - lengths.sum()))))
    lengths = lengths[: np.searchsorted(lengths.cumsum(), requests) + 1]
    lengths[-1] -= lengths.sum() - requests
    return lengths


def _even_within(groups: Integers, chance: np.random.Generator) -> Floats:
    """Uniform draws that are evenly spread within each group, so that a small run has the log's shares of steps too."""
    draws = np.empty(len(groups))
    draws[np.argsort(groups + chance.random(len(groups)))] = chance.random() + np.arange(len(groups)) * _GOLDEN_RATIO
    return draws % 1


def _from_rows(table: Floats, rows: Integers, uniform: Floats) -> Integers:
    """For each of `rows`, a column that is drawn in proportion to that row of the table."""
    shares = table.cumsum(1) / table.sum(1, keepdims=True) + np.arange(len(table))[:, None]
    columns: Integers = np.searchsorted(shares.ravel(), rows + uniform, "right") - rows * table.shape[1]
    return columns
