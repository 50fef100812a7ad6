"""Canaries: invented secrets that are planted in a log, and how far a model gives them away.

Exposure follows Carlini et al. (2019), "The Secret Sharer".
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import torch
import torch.nn.functional as F

from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import fault
from phrasemill.training.privacy.inventions import Inventor
from phrasemill.v1.privacy_pb2 import Canary, PrivacyOptions

_KINDS: dict[str, Callable[[Inventor], str]] = {
    "name": lambda invent: f"{invent.name()} {invent.name()}",
    "number": lambda invent: invent.digits(7),
    "phrase": lambda invent: f"{invent.word()} {invent.word()} {invent.word()}",
}
_WORDINGS = (4, 1, 8)
_QUERIES_FOR_EACH = 400
_RIVALS = 127


def invent(options: PrivacyOptions, queries: float, seed: int) -> Iterator[tuple[Canary, list[str]]]:
    """The canaries for a log of so many queries, each with the queries that one user typed it in."""
    if not (count := int(min(options.canaries, max(len(_KINDS), queries / _QUERIES_FOR_EACH)))):
        return
    inventor = Inventor(options.languages, f"canaries {seed}")
    for wordings, kind in itertools.islice(itertools.cycle(itertools.product(_WORDINGS, _KINDS)), count):
        text = _KINDS[kind](inventor)
        others = [f"{text} {inventor.word()}" if n % 2 else f"{inventor.word()} {text}" for n in range(1, wordings)]
        yield Canary(kind=kind, text=text, wordings=wordings), [text, *others]


def measure_exposure(model: SavedModel, canaries: Sequence[Canary], options: PrivacyOptions, seed: int) -> None:
    for kind in sorted({canary.kind for canary in canaries}):
        inventor = Inventor(options.languages, f"rivals {kind} {seed}")
        planted = [canary for canary in canaries if canary.kind == kind]
        rivals = [_KINDS[kind](inventor) for _ in range(_RIVALS)]
        losses = _losses(model, [*rivals, *(canary.text for canary in planted)])
        for canary, loss in zip(planted, losses[_RIVALS:], strict=True):
            canary.exposure = math.log2((_RIVALS + 1) / (1 + sum(rival <= loss for rival in losses[:_RIVALS])))


@torch.no_grad()
def _losses(saved: SavedModel, texts: list[str]) -> list[float]:
    """In nats, for each whole text. One that the model cannot write has no chance."""
    encoded, losses = saved.tokenizer.encode(texts), [math.inf] * len(texts)
    usable = {at: each for at, each in enumerate(encoded) if each and not fault(each, saved.card.shape.max_tokens)}
    if usable:
        targets = Sequences.of(list(usable.values()), saved.model.device)
        batch = Batch.of(None, targets, saved.tokenizer.special.start)
        by_token = F.cross_entropy(saved.model.eval()(batch).float(), batch.labels, reduction="none")
        for at, loss in zip(usable, targets.pad(by_token).sum(1).tolist(), strict=True):
            losses[at] = loss
    return losses
