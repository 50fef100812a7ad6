"""Takes a sequence-to-sequence model of `transformers` into the store as a paraphraser, with no training."""

from pathlib import Path

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store, is_artifact_id
from phrasemill.nn import card as cards
from phrasemill.v1.generation_result_pb2 import ImportResult
from phrasemill.v1.model_pb2 import Shape

_MAX_TOKENS = 512


class HubModel:
    def __init__(self, store: Store, name: str) -> None:
        """`name` is the id of an uploaded `pretrained` folder, or a name on the hub, which is downloaded."""
        self._store, self._inputs = store, [name] if is_artifact_id(name) else []
        self._folder: Path = store.folder(name, "pretrained") if self._inputs else hub.snapshot(name)
        self.base = "" if self._inputs else f"{name.partition('@')[0]}@{self._folder.name}"
        """The hub's name and commit."""
        if cards.task_of(cards.read_config(self._folder)) != cards.PARAPHRASE:
            raise InvalidInput(
                "that is no sequence-to-sequence model, such as BART or T5; for a chat model, use "
                "`phrasemill augment --model`",
                "WRONG_TASK",
            )

    def publish(self) -> ImportResult:
        from phrasemill.nn import importing

        model = importing.load(self._folder, Shape(max_tokens=_MAX_TOKENS))
        model.card.base = self.base
        with self._store.draft() as draft:
            model.save(draft)
            return ImportResult(model=self._store.publish(draft, "model", inputs=self._inputs))
