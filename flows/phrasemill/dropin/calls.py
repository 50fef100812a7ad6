"""The one client that the drop-in modules share."""

import functools
import os
import warnings
from collections.abc import Iterable
from typing import Any

from phrasemill.client import Client
from phrasemill.client.scoring import References, Scores
from phrasemill.core.options import build
from phrasemill.v1.scoring_pb2 import ScoreOptions


@functools.cache
def client() -> Client:
    return Client()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=client.cache_clear)  # A gRPC channel does not survive a fork.


def options(*metrics: str, **fields: Any) -> ScoreOptions:
    """The libraries take a blank reference as one of no words, where Phrasemill's default takes it as missing."""
    return build(ScoreOptions, {"metrics": metrics, "keep_blank_references": True, **fields})


def score(hypotheses: Iterable[str], references: References, chosen: ScoreOptions) -> Scores:
    """The libraries' results have no place for a score's note, so it becomes a warning."""
    scores = client().score(hypotheses, references, options=chosen)
    for each in scores.values():
        if each.note:
            warnings.warn(each.note, stacklevel=3)
    return scores
