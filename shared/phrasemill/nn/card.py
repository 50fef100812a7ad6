"""Reads and writes the model card, `model.json`, which says what a saved model is. It needs no torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from phrasemill.core import options
from phrasemill.core.errors import InvalidInput, check_version
from phrasemill.v1.model_pb2 import ModelCard

FILE = "model.json"
FORMAT_VERSION = 1
QUERIES = "queries"
PARAPHRASE = "paraphrase"
TASKS = {"queries": QUERIES, "groups": PARAPHRASE}
"""The task that each kind of corpus trains."""
PUBLIC, RULES, EPSILON = "public", "rules", "epsilon"
"""The privacy modes in which a query model can be trained."""


def read(folder: Path) -> ModelCard:
    try:
        card = json_format.Parse((folder / FILE).read_bytes(), ModelCard(), ignore_unknown_fields=True)
    except (json_format.ParseError, UnicodeError, FileNotFoundError):
        raise InvalidInput(f"the model's {FILE} is missing or damaged; train or copy it again", "BAD_MODEL") from None
    check_version("the model", card.format_version, FORMAT_VERSION)
    return options.resolve(card)


def write(folder: Path, card: ModelCard) -> None:
    card.format_version = FORMAT_VERSION
    text = json_format.MessageToJson(card, preserving_proto_field_name=True)
    (folder / FILE).write_text(text + "\n", encoding="utf-8")


def read_config(folder: Path) -> dict[str, Any]:
    """The `config.json` of a model in the format of `transformers`."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (ValueError, FileNotFoundError):
        config = None
    if not isinstance(config, dict) or not {"model_type", "vocab_size"} <= config.keys():
        raise InvalidInput("the model's config.json is missing, damaged, or not that of a text model", "BAD_MODEL")
    return config


def task_of(config: Mapping[str, Any]) -> str:
    return PARAPHRASE if config.get("is_encoder_decoder") else QUERIES


def privacy_of(card: ModelCard) -> str:
    return card.privacy if card.privacy in (PUBLIC, EPSILON) else RULES


def is_portable(card: ModelCard) -> bool:
    """Whether the model is Phrasemill's Transformer in a shape that `transformers` and CTranslate2 have too."""
    return card.shape.architecture == "transformer" and (card.shape.family == "gpt2") == (card.task == QUERIES)
