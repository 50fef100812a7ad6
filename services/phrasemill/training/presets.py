"""Resolves a request's model (a preset, a hub model or a stored one) and that preset's default options."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from phrasemill.core import hub, options
from phrasemill.core.errors import InvalidInput
from phrasemill.core.store import Store
from phrasemill.nn import card as cards
from phrasemill.v1.personal_pb2 import PersonalDataOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions

DEFAULTS = {cards.QUERIES: "distilgpt2", cards.PARAPHRASE: "bart"}
OTHER_SCRIPTS = ("ar", "el", "fa", "he", "hi", "ja", "ko", "ru", "th", "zh")
"""The languages that the default for queries spells in bytes and has not learnt. Their logs get `FOR_OTHER_SCRIPTS`."""
FOR_OTHER_SCRIPTS = "characters"
_GENERAL = {cards.QUERIES: "gpt2", cards.PARAPHRASE: "bart"}  # For a pre-trained model without a preset of its own.


@functools.cache
def presets() -> Mapping[str, Mapping[str, Any]]:
    loaded: dict[str, Any] = yaml.safe_load(resources.files(__package__).joinpath("presets.yaml").read_text("utf-8"))
    return loaded


@dataclass(frozen=True)
class Origin:
    """What a training starts from."""

    task: str
    preset: str
    folder: Path | None = None
    """The weights to start from, if any."""
    is_ours: bool = False
    """Whether the folder is a Phrasemill model, or one in the format of `transformers`."""
    base: str = ""
    """The hub model, as `NAME@COMMIT`."""
    privacy: str = cards.PUBLIC
    """The privacy mode under which the weights were trained."""
    personal: PersonalDataOptions | None = None
    """The patterns and allowed terms that the weights were trained under."""

    @property
    def is_english_default(self) -> bool:
        return self.preset == DEFAULTS[cards.QUERIES] and not self.is_ours


def find_origin(wanted: TrainingOptions, initial: str, task: str, store: Store) -> Origin:
    """Find and check what a training starts from. `task` is the corpus's, or empty if that is not known yet."""
    origin = _origin(wanted.model or DEFAULTS.get(task, ""), initial, store)
    if task and origin.task != task:
        raise InvalidInput(
            f"{'that model' if initial else wanted.model} is for {origin.task}, not {task}; choose one of "
            + ", ".join(name for name, preset in presets().items() if preset["task"] == task),
            "INVALID_OPTION",
        )
    changeable = {"dropout"} if origin.is_ours else {"dropout", "max_tokens"}
    if origin.folder and not origin.is_ours and cards.read_config(origin.folder)["model_type"] == "bart":
        changeable |= {"encoder_layers", "layers", "vocabulary"}  # They may shrink.
    fixed = {field.name for field, _ in wanted.shape.ListFields()} - changeable
    if origin.folder and fixed:
        raise InvalidInput(f"shape.{min(fixed)} cannot change when training starts from weights", "INVALID_OPTION")
    return origin


def complete(wanted: TrainingOptions, origin: Origin, device: str, private: bool = False) -> TrainingOptions:
    """The user's options, over the preset's for the device, over the defaults."""
    preset = presets()[origin.preset]
    merged = options.build(TrainingOptions, preset["options"])
    options.update(merged, preset.get(device, {}))
    options.update(merged, preset.get("private", {}) if private else {})
    if wanted.HasField("steps") or wanted.HasField("epochs"):
        merged.ClearField("steps")
        merged.ClearField("max_steps")
    if wanted.HasField("minutes"):
        merged.ClearField("max_steps")
    if wanted.HasField("batch_tokens"):
        merged.ClearField("min_steps")
    if origin.is_ours:
        merged.ClearField("shape")
    for field, _ in wanted.shape.ListFields():
        merged.shape.ClearField(field.name)  # type: ignore[arg-type]  # Merging would join two lists.
    merged.MergeFrom(wanted)
    merged.model, merged.device = wanted.model or origin.preset, device
    return options.resolve(merged)


def _origin(name: str, initial: str, store: Store) -> Origin:
    if initial:
        folder = store.folder(initial, "model", "pretrained")
        if store.get(initial).kind == "model":
            card = cards.read(folder)
            preset = card.preset if card.preset in presets() else _GENERAL[card.task]
            privacy, personal = cards.privacy_of(card), card.personal
            return Origin(card.task, preset, folder, is_ours=True, base=card.base, privacy=privacy, personal=personal)
        task = cards.task_of(cards.read_config(folder))
        return Origin(task, _GENERAL[task], folder)
    name = next((key for key, preset in presets().items() if preset.get("base") == name), name)
    if name not in presets() and "/" not in name:
        raise InvalidInput(
            f"unknown model {name!r}; name a hub model as OWNER/NAME, or one of {', '.join(presets())}",
            "INVALID_OPTION",
        )
    base = presets()[name].get("base") if name in presets() else name
    if base is None:
        return Origin(presets()[name]["task"], name)
    folder = hub.snapshot(base)
    task = cards.task_of(cards.read_config(folder))
    return Origin(
        task, name if name in presets() else _GENERAL[task], folder, base=f"{base.partition('@')[0]}@{folder.name}"
    )
