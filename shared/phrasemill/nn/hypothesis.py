"""What a search finds, whichever back end ran it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    """Without the prefix and the end token."""
    score: float
    """The mean log-probability of a token, the end included."""
