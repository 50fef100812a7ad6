"""Canaries: invented secrets that are planted in a log, and how far a model gives them away.

Exposure follows Carlini et al. (2019), "The Secret Sharer".
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F

from phrasemill.nn import card as cards
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import fault
from phrasemill.training.privacy import languages
from phrasemill.training.privacy.invented_words import Inventor
from phrasemill.v1.privacy_pb2 import Canary, PrivacyOptions, PrivacyResult

TYPED_OUT, SEVERAL_IDS = "typed out", "several ids"
_SECRETS: dict[str, Callable[[Inventor], str]] = {
    "name": lambda invent: f"{invent.name()} {invent.name()}",
    "number": lambda invent: invent.digits(7),
    "phrase": lambda invent: f"{invent.word()} {invent.word()} {invent.word()}",
}
_WORDINGS = (4, 1, 8)
_QUERIES_PER_CANARY = 400
_CANDIDATES = 127
_MOST_IDS = 6
_FIRST_KEYSTROKE, _WORDS_AFTER = 3, 6
"""A typed-out canary goes on for six words after its secret, which puts the secret in over 25 of its rows."""


class Planted(NamedTuple):
    canary: Canary
    queries: list[str]
    """What one person typed."""
    ids: int = 1
    """How many user ids the person had. The first query appears under all of them, and each other under one."""


def invent(options: PrivacyOptions, privacy: PrivacyResult, queries: float, seed: int) -> Iterator[Planted]:
    """Make canaries for a log of `queries` rows. Under the rules, some imitate one person who looks like many."""
    kinds, ids = list(_SECRETS), min(_MOST_IDS, privacy.min_users - 1) if privacy.has_users else 1
    if privacy.mode == cards.RULES:
        kinds += [TYPED_OUT, SEVERAL_IDS] if ids > 1 else [TYPED_OUT]
    count = int(min(options.canaries, max(len(kinds), queries / _QUERIES_PER_CANARY)))
    if not count:
        return
    inventor = Inventor(languages.named(privacy.languages), f"canaries {seed}")
    for wordings, kind in itertools.islice(itertools.cycle(itertools.product(_WORDINGS, kinds)), count):
        text = _SECRETS[_secret_of(kind)](inventor)
        if kind == TYPED_OUT:
            search = " ".join([text, *(inventor.word() for _ in range(_WORDS_AFTER))])
            typed = [search[:end] for end in range(_FIRST_KEYSTROKE, len(search) + 1) if search[end - 1] != " "]
        else:
            others = range(1, ids if kind == SEVERAL_IDS else wordings)
            typed = [text, *(f"{text} {inventor.word()}" if n % 2 else f"{inventor.word()} {text}" for n in others)]
        canary = Canary(kind=kind, text=text, wordings=sum(text in each for each in typed))
        yield Planted(canary, typed, ids if kind == SEVERAL_IDS else 1)


def measure_exposure(model: SavedModel, privacy: PrivacyResult, seed: int) -> None:
    """Set each canary's exposure, from its rank by loss among random candidates of the same format."""
    for secret in sorted({_secret_of(canary.kind) for canary in privacy.canaries}):
        inventor = Inventor(languages.named(privacy.languages), f"rivals {secret} {seed}")
        planted = [canary for canary in privacy.canaries if _secret_of(canary.kind) == secret]
        candidates = [_SECRETS[secret](inventor) for _ in range(_CANDIDATES)]
        losses = _losses(model, [*candidates, *(canary.text for canary in planted)])
        for canary, loss in zip(planted, losses[_CANDIDATES:], strict=True):
            rank = 1 + sum(other <= loss for other in losses[:_CANDIDATES])
            canary.exposure = math.log2((_CANDIDATES + 1) / rank)


def _secret_of(kind: str) -> str:
    return kind if kind in _SECRETS else "name"


@torch.no_grad()
def _losses(saved: SavedModel, texts: list[str]) -> list[float]:
    """Each text's total loss in nats, or infinity if the model cannot write it."""
    encoded, losses = saved.tokenizer.encode(texts), [math.inf] * len(texts)
    usable = {at: each for at, each in enumerate(encoded) if each and not fault(each, saved.card.shape.max_tokens)}
    if usable:
        targets = Sequences.of(list(usable.values()), saved.model.device)
        batch = Batch.of(None, targets, saved.tokenizer.special.start)
        by_token = F.cross_entropy(saved.model.eval()(batch).float(), batch.labels, reduction="none")
        for at, loss in zip(usable, targets.pad(by_token).sum(1).tolist(), strict=True):
            losses[at] = loss
    return losses
