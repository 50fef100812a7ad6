"""The architectures by name. Each is imported when it is first used."""

import pkgutil

from phrasemill.core.errors import InvalidInput
from phrasemill.nn.model import Model
from phrasemill.v1.model_pb2 import Shape

ARCHITECTURES = {
    "transformer": "transformer:Transformer",
    "recurrent": "recurrent:Recurrent",
    "luong": "luong:Luong",
    "conv": "conv:Convolutional",
    "markov": "markov:Markov",
    "pretrained": "pretrained:Pretrained",
}


def build(shape: Shape) -> Model:
    if shape.architecture not in ARCHITECTURES:
        raise InvalidInput(f"unknown architecture {shape.architecture!r}; choose one of {', '.join(ARCHITECTURES)}")
    model: Model = pkgutil.resolve_name(f"phrasemill.nn.architectures.{ARCHITECTURES[shape.architecture]}")(shape)
    return model
