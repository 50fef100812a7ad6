"""Draws an assessment's samples: generated queries, held-out real ones, the reference for both, and its head."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment.intake import Received
from phrasemill.evaluation.assessment.queries import Queries

REFERENCE_SIZE = 200_000


@dataclass(frozen=True)
class Samples:
    """Each is in random order. `everything` is all four, one after another. The real log's `head` may be empty."""

    generated: Queries
    held_out: Queries
    reference: Queries
    head: Queries
    everything: Queries


def choose_held_out(real: Received, train: Received, notes: list[str]) -> Received:
    """The real queries to use as held out. If most of them are also in `train`, only the others are used."""
    if not train:
        return real
    trained = pl.col("exact").is_in(train.hashes["exact"].implode())
    unseen = real.hashes.filter(~trained)
    overlap = 1 - len(unseen) / len(real)
    if overlap > 0.5:
        real = Received(real.sample.filter(~trained), unseen, real.blank)
        if real.sample.is_empty():
            raise InvalidInput(
                "the real queries are the training queries; give real ones that were held out, or leave out train",
                "NOT_HELD_OUT",
            )
        notes.append(f"{overlap:.0%} of the real queries are training queries, so only the others count as held out.")
    elif overlap > 0.05:
        notes.append(
            f"{overlap:.0%} of the real queries are training queries too, so a copy rate as high is not flagged. "
            "Remove repeats before splitting a log."
        )
    return real


def draw(generated: Received, real: Received, train: Received, size: int, head: Received | int) -> Samples:
    """Without training queries, one half of the real ones is held out and the other is the reference.

    `head` is the real log's head, or else the number of times that a query of the head comes in the reference.
    """
    held_out, reference = real.sample["text"], train.sample["text"]
    if not train:
        half = len(held_out) // 2
        held_out, reference = held_out[:half], held_out[half:]
    if isinstance(head, Received):
        common = head.sample["text"]
    elif train:
        repeated = train.hashes.group_by("exact").len().filter(pl.col("len") >= head)
        common = train.sample.join(repeated, on="exact", how="semi", maintain_order="left")["text"]
    else:
        common = reference.to_frame().filter(pl.len().over("text") >= head)["text"]
    parts = [generated.sample["text"][:size], held_out[:size], reference[:REFERENCE_SIZE], common]
    everything = Queries.split(pl.concat(parts))
    rows = np.split(np.arange(len(everything)), np.cumsum([len(part) for part in parts])[:-1])
    return Samples(
        everything.take(rows[0]),
        everything.take(rows[1]),
        everything.take(rows[2]),
        everything.take(rows[3]),
        everything,
    )
