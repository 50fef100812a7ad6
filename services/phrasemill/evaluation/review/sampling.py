"""Drawing a blind, shuffled sample of several systems' outputs."""

import hashlib
import json
import random
from collections.abc import Sequence
from typing import NamedTuple

from phrasemill.core.errors import InvalidInput
from phrasemill.v1.review_pb2 import ReviewKey, ReviewSystem

FORMAT_VERSION = 1
MAX_SYSTEMS = 20
MAX_CHARACTERS = 10_000


class Item(NamedTuple):
    """All that a rater sees. `source` is None in a review of queries."""

    id: str
    source: str | None
    text: str


def draw(
    systems: Sequence[ReviewSystem], sources: Sequence[str], size: int, seed: int, question: str = ""
) -> tuple[list[Item], ReviewKey]:
    """Up to `size` outputs of each system. Equal outputs become one item, so that they cannot be rated differently."""
    _check(systems, sources)
    chance = random.Random(seed)
    shared_rows = chance.sample(range(len(sources)), min(size, len(sources)))
    drawn = [
        [
            (_tidy(sources[row]) if sources else None, _tidy(system.outputs[row]))
            for row in shared_rows or chance.sample(range(len(system.outputs)), min(size, len(system.outputs)))
        ]
        for system in systems
    ]
    shown = list(dict.fromkeys(pair for pairs in drawn for pair in pairs))
    chance.shuffle(shown)
    # The id hashes what raters see, so marks fit no other review. The letter stops a spreadsheet reading a number.
    review_id = "r" + hashlib.sha256(json.dumps([question, shown]).encode()).hexdigest()[:8]
    ids = {pair: f"{review_id}-{number}" for number, pair in enumerate(shown, 1)}
    key = ReviewKey(id=review_id, paired=bool(sources), format_version=FORMAT_VERSION)
    for system, pairs in zip(systems, drawn, strict=True):
        key.systems.add(name=system.name, items=[ids[pair] for pair in pairs])
    return [Item(item_id, *pair) for pair, item_id in ids.items()], key


def _tidy(text: str) -> str:
    """Collapse white space, which could show a rater which system wrote a text."""
    return " ".join(text.split())


def _check(systems: Sequence[ReviewSystem], sources: Sequence[str]) -> None:
    if not 1 <= len(systems) <= MAX_SYSTEMS:
        raise InvalidInput(f"a review takes 1 to {MAX_SYSTEMS} systems, not {len(systems)}", "BAD_SYSTEMS")
    if len({system.name for system in systems} - {""}) < len(systems):
        raise InvalidInput("each system needs a name of its own", "BAD_SYSTEMS")
    for system in systems:
        if not system.outputs:
            raise InvalidInput(f"{system.name} has no outputs; give some, or leave it out", "EMPTY_INPUT")
        if sources and len(system.outputs) != len(sources):
            raise InvalidInput(
                f"{system.name} has {len(system.outputs):,} outputs for {len(sources):,} sources; give one for each",
                "COUNT_MISMATCH",
            )
    for name, texts in [("sources", sources), *((system.name, system.outputs) for system in systems)]:
        for number, text in enumerate(texts, 1):
            if len(text) > MAX_CHARACTERS:
                raise InvalidInput(
                    f"{name}, text {number:,}: over {MAX_CHARACTERS:,} characters; shorten it", "TEXT_TOO_LONG"
                )
