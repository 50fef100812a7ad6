"""Saves and loads a model's folder: `model.json`, `model.safetensors` and `tokenizer.json`. None can hold code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card as cards
from phrasemill.nn import registry
from phrasemill.nn.model import Model
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.v1.model_pb2 import ModelCard, Shape

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class SavedModel:
    card: ModelCard
    model: Model
    tokenizer: Tokenizer

    @classmethod
    def load(cls, folder: Path, dropout: float | None = None) -> Self:
        card = cards.read(folder)
        if dropout is not None:
            card.shape.dropout = dropout
        model = with_weights(card.shape, read_tensors(folder / WEIGHTS))
        return cls(card, model.eval(), Tokenizer.load(folder, card.special_tokens))

    def save(self, folder: Path) -> None:
        cards.write(folder, self.card)
        self.tokenizer.save(folder)
        write_tensors(folder / WEIGHTS, weights_of(self.model))


def weights_of(model: torch.nn.Module) -> dict[str, Tensor]:
    """The model's state, with a tied weight under its first name only."""
    first: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        first.setdefault(id(tensor), (name, tensor.detach()))
    return dict(first.values())


def with_weights(shape: Shape, weights: Mapping[str, Tensor]) -> Model:
    """A model that holds `weights`, built without drawing weights of its own first."""
    with _NoRandomWeights():
        model = registry.build(shape)
    _untie(model, weights)
    set_weights(model, weights)
    return model


def _untie(model: Model, weights: Mapping[str, Tensor]) -> None:
    """Untie two parameters to which `weights` gives different values, since one would overwrite the other.

    `transformers` builds every T5 with its output layer tied to its embeddings, and unties them for Flan-T5.
    """
    first: dict[int, Tensor] = {}
    for name, parameter in list(model.named_parameters(remove_duplicate=False)):
        if name in weights:
            tied = first.setdefault(id(parameter), weights[name])
            if tied is not weights[name] and not torch.equal(tied, weights[name]):
                owner, _, attribute = name.rpartition(".")
                setattr(model.get_submodule(owner), attribute, torch.nn.Parameter(torch.empty_like(parameter)))


def set_weights(model: Model, weights: Mapping[str, Tensor]) -> None:
    try:
        if weights_of(model).keys() <= weights.keys():
            model.load_state_dict(weights, strict=False)
            return
    except RuntimeError:
        pass
    raise InvalidInput("the model's weights do not fit its shape; train or copy it again", "BAD_MODEL")


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError):
        raise InvalidInput(f"the model's {path.name} is missing or damaged; copy it again", "BAD_MODEL") from None


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path, metadata)


class _NoRandomWeights(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):  # type: ignore[no-untyped-def]
        kwargs = kwargs or {}
        if getattr(func, "__name__", "").endswith(("uniform_", "normal_")):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs)
