"""Turns raters' marks into each system's share of good outputs. People's and models' marks are never pooled."""

import itertools
from collections.abc import Sequence
from statistics import fmean

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.review import statistics
from phrasemill.evaluation.review.sampling import MAX_SYSTEMS
from phrasemill.evaluation.review.sheets import Mark, identity
from phrasemill.v1.review_pb2 import Agreement, Panel, RatingComparison, ReviewKey, TallyReviewResponse

LABELS = {"person": "human-labelled", "model": "model-labelled"}

_ByItem = dict[str, dict[str, bool]]
"""For each item, the mark of each rater."""


def tally(key: ReviewKey, marks: Sequence[Mark]) -> TallyReviewResponse:
    by_kind = _collect(key, marks)
    response = TallyReviewResponse(
        panels=[_panel(key, LABELS[kind], by_kind[kind]) for kind in LABELS if by_kind[kind]]
    )
    people, models = _shares(by_kind["person"]), _shares(by_kind["model"])
    if both := people.keys() & models.keys():
        same = (people[item] * models[item] + (1 - people[item]) * (1 - models[item]) for item in both)
        response.person_model_agreement = fmean(same)
    return response


def _collect(key: ReviewKey, marks: Sequence[Mark]) -> dict[str, _ByItem]:
    """Check the marks, and group them by kind of rater and by item. A mark that comes twice counts once."""
    sizes = {len(system.items) for system in key.systems}
    if not 1 <= len(key.systems) <= MAX_SYSTEMS or (key.paired and len(sizes) > 1):
        raise InvalidInput("the key is not a review's; use the one that was made with the review", "BAD_KEY")
    items = {item for system in key.systems for item in system.items}
    models = {identity(mark.rater) for mark in marks if mark.kind == "model"}
    names: dict[str, str] = {}
    by_kind: dict[str, _ByItem] = {kind: {} for kind in LABELS}
    for mark in marks:
        if mark.item not in items:
            raise InvalidInput(
                f"{mark.place}: the item is not in review {key.id}; tally with the review that was rated",
                "WRONG_REVIEW",
            )
        if mark.kind == "person" and identity(mark.rater) in models:
            raise InvalidInput(f"{mark.place}: this rater is a model in another file; correct one", "BAD_RATINGS")
        rater = names.setdefault(identity(mark.rater), mark.rater)
        if by_kind[mark.kind].setdefault(mark.item, {}).setdefault(rater, mark.good) != mark.good:
            raise InvalidInput(
                f"{mark.place}: this rater gave the item another mark before; keep only the rater's latest file",
                "CONFLICTING_RATINGS",
            )
    return by_kind


def _shares(by_item: _ByItem) -> dict[str, float]:
    return {item: fmean(marks.values()) for item, marks in by_item.items()}


def _panel(key: ReviewKey, label: str, by_item: _ByItem) -> Panel:
    shares = _shares(by_item)
    panel = Panel(
        label=label,
        raters=sorted({rater for marks in by_item.values() for rater in marks}),
        comparisons=_compare(key, shares),
    )
    for system in key.systems:
        values = [shares[item] for item in system.items if item in shares]
        rating = panel.systems.add(name=system.name, drawn=len(system.items), rated=len(values))
        if values:
            rating.good = fmean(values)
            rating.low, rating.high = statistics.wilson(rating.good, len(values))
    if shared := [list(marks.values()) for marks in by_item.values() if len(marks) > 1]:
        observed, alpha = statistics.agreement(shared)
        panel.agreement.CopyFrom(Agreement(items=len(shared), observed=observed, alpha=alpha))
    return panel


def _compare(key: ReviewKey, shares: dict[str, float]) -> list[RatingComparison]:
    comparisons = []
    for first, second in itertools.combinations(key.systems, 2):
        if key.paired:
            rows = [(a, b) for a, b in zip(first.items, second.items, strict=True) if a in shares and b in shares]
            ours, theirs = [shares[a] for a, _ in rows], [shares[b] for _, b in rows]
        else:
            ours, theirs = ([shares[item] for item in each.items if item in shares] for each in (first, second))
        if ours and theirs:
            p_value = (statistics.paired_p if key.paired else statistics.unpaired_p)(ours, theirs)
            difference = fmean(ours) - fmean(theirs)
            comparisons.append(
                RatingComparison(first=first.name, second=second.name, difference=difference, p_value=p_value)
            )
    for comparison, adjusted in zip(comparisons, statistics.holm([each.p_value for each in comparisons]), strict=True):
        comparison.p_value = adjusted
    return comparisons
