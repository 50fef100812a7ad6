"""A hypothesis: one output of a search, with its score. Both generation back ends return these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without the prefix and the end token."""
    score: float
    """The mean log-probability of a token, the end included."""
