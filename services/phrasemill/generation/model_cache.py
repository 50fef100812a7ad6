"""An LRU cache of loaded models, bounded by the memory that their weights take."""

import os
import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.generation.backends import Backend, open_backend
from phrasemill.generation.batcher import Batcher
from phrasemill.nn import card as cards
from phrasemill.v1.generation_pb2 import ParaphraseOptions, QueryOptions
from phrasemill.v1.model_pb2 import ModelCard

if TYPE_CHECKING:
    from phrasemill.nn.tokenizer import Tokenizer
    from phrasemill.text.catalog import Catalog
    from phrasemill.text.fingerprints import Hashes
    from phrasemill.text.profile import Profile

_DEFAULT_MEGABYTES = 4096
_COMMANDS = {cards.QUERIES: "generate", cards.PARAPHRASE: "paraphrase"}


@dataclass(frozen=True)
class LoadedModel:
    folder: Path
    card: ModelCard
    tokenizer: "Tokenizer"
    backend: Backend
    batcher: Batcher

    @cached_property
    def rare(self) -> "Hashes":
        """The fingerprints of the log's rare text, which a query model must not repeat."""
        from phrasemill.text import fingerprints

        return fingerprints.load(self.folder)

    @cached_property
    def profile(self) -> "Profile | None":
        from phrasemill.text.profile import Profile

        return Profile.load(self.folder)

    @cached_property
    def catalog(self) -> "Catalog | None":
        from phrasemill.text import catalog

        return catalog.Catalog(self.folder / catalog.FILE) if (self.folder / catalog.FILE).exists() else None


class ModelCache:
    def __init__(self) -> None:
        megabytes = os.environ.get("PHRASEMILL_MODEL_MEMORY_MB", str(_DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise InvalidInput(f"PHRASEMILL_MODEL_MEMORY_MB must be a whole number, not {megabytes!r}")
        self._cap = int(megabytes) * 2**20
        self._models: OrderedDict[tuple[str, str, bool], LoadedModel] = OrderedDict()
        self._lock = threading.Lock()
        self._loading = threading.Lock()  # One load at a time, while callers of loaded models go on.

    def get(self, store: Store, model_id: str, options: QueryOptions | ParaphraseOptions) -> LoadedModel:
        """The model, in a back end that can do what the options ask."""
        task, precision = cards.QUERIES if isinstance(options, QueryOptions) else cards.PARAPHRASE, options.precision
        samples = isinstance(options, ParaphraseOptions) and options.sample
        key = (model_id, precision, samples)
        model = self._cached(key) if model_id in store else None
        card = model.card if model else cards.read(store.folder(model_id, "model"))
        _require(card, task)
        if model:
            return model
        from phrasemill.nn.tokenizer import Tokenizer

        with self._loading:
            if model := self._cached(key):
                return model
            folder = store.folder(model_id)
            backend = open_backend(folder, card, precision, lambda: store.workspace(model_id), samples=samples)
            model = LoadedModel(
                folder, card, Tokenizer.load(folder, card.special_tokens), backend, Batcher(backend.lanes)
            )
            with self._lock:
                self._models[key] = model
                while len(self._models) > 1 and sum(each.backend.bytes for each in self._models.values()) > self._cap:
                    self._models.popitem(last=False)
        return model

    def _cached(self, key: tuple[str, str, bool]) -> LoadedModel | None:
        with self._lock:
            if key in self._models:
                self._models.move_to_end(key)
            return self._models.get(key)


def _require(card: ModelCard, task: str) -> None:
    if card.task != task:
        raise InvalidInput(f"that model is for {card.task}; use `phrasemill {_COMMANDS.get(card.task)}`", "WRONG_TASK")
