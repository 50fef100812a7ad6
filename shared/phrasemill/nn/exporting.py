"""Writing a model in the formats of `transformers` and CTranslate2, which load it without Phrasemill."""

import json
import tempfile
from pathlib import Path
from typing import Any

from tokenizers import processors

from phrasemill.core import hub
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.nn import card as cards
from phrasemill.nn import parity, saved, weight_names
from phrasemill.nn.architectures.pretrained import Pretrained, has_tied_output, load_network
from phrasemill.nn.saved import SavedModel
from phrasemill.v1.model_pb2 import ModelCard

_TOKENIZER_CLASS = "PreTrainedTokenizerFast"


def to_transformers(model: SavedModel, folder: Path) -> None:
    card, network = model.card, model.model
    if isinstance(network, Pretrained):
        config = json.loads(network.network.config.to_json_string())
        config["architectures"] = [type(network.network).__name__]
        # Version 5 writes every T5 as tied, and version 4 would believe it. To both, untied also means unscaled.
        is_unscaled_t5 = config["model_type"].endswith("t5") and not config.get("scale_decoder_outputs")
        if is_unscaled_t5 and not has_tied_output(network.network):
            config["tie_word_embeddings"] = False
        weights = {name.removeprefix("network."): tensor for name, tensor in saved.weights_of(network).items()}
    elif cards.is_portable(card):
        config, weights = _config(card), weight_names.to_transformers(card.shape, saved.weights_of(network))
    else:
        raise InvalidInput(f"transformers has no model like this {card.shape.architecture}; export a Transformer")
    ids = _token_ids(card)
    config = {"pad_token_id": model.tokenizer.core.token_to_id("<pad>"), **config, **ids}
    generation = {**ids, "pad_token_id": config["pad_token_id"], "max_length": card.shape.max_tokens}
    if card.special_tokens.lead:
        generation["forced_bos_token_id"] = card.special_tokens.lead[0]
    if difference := parity.difference(network.eval(), load_network(config, weights)):
        fix = "use the model through Phrasemill, or train another architecture"
        raise CannotProceed(f"transformers would not run this model as it is ({difference}); {fix}", "SCORES_DIFFER")
    saved.write_tensors(folder / saved.WEIGHTS, weights, {"format": "pt"})
    _write_json(folder / "config.json", config)
    _write_json(folder / "generation_config.json", generation)
    _write_tokenizer(model, folder)


def to_ctranslate2(model: SavedModel, folder: Path, precision: str) -> None:
    from ctranslate2.converters import TransformersConverter

    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        to_transformers(model, Path(scratch))
        converter = TransformersConverter(scratch, copy_files=["tokenizer.json", "tokenizer_config.json"])
        try:
            with hub.loading:
                converter.convert(str(folder), quantization=precision, force=True)
        except ValueError as error:
            raise InvalidInput(f"CTranslate2 cannot convert this model: {str(error)[:120]}") from None


def _token_ids(card: ModelCard) -> dict[str, int]:
    start = "bos_token_id" if card.task == cards.QUERIES else "decoder_start_token_id"
    return {start: card.special_tokens.start, "eos_token_id": card.special_tokens.end}


def _config(card: ModelCard) -> dict[str, Any]:
    shape = card.shape
    if shape.family == "gpt2":
        sizes = {"n_embd": shape.width, "n_layer": shape.layers, "n_head": shape.heads, "n_inner": shape.feed_forward}
        kind: dict[str, Any] = {"architectures": ["GPT2LMHeadModel"], "n_positions": shape.max_tokens, **sizes}
    else:
        kind = {
            "architectures": [f"{'Bart' if shape.family == 'bart' else 'MBart'}ForConditionalGeneration"],
            "is_encoder_decoder": True,
            "normalize_before": shape.family == "mbart",  # CTranslate2 reads this.
            "tokenizer_class": _TOKENIZER_CLASS,  # Without it, CTranslate2 expects mBART's language code.
            "d_model": shape.width,
            "encoder_layers": shape.encoder_layers,
            "decoder_layers": shape.layers,
            "max_position_embeddings": shape.max_tokens,
            "forced_eos_token_id": None,
        }
        for side in ("encoder", "decoder"):
            kind |= {f"{side}_attention_heads": shape.heads, f"{side}_ffn_dim": shape.feed_forward}
    return {"model_type": shape.family, "vocab_size": shape.vocabulary, **kind}


def _write_tokenizer(model: SavedModel, folder: Path) -> None:
    """The exported tokenizer adds the tokens that ours does: around a source, or before a query's prefix."""
    core, special = type(model.tokenizer.core).from_str(model.tokenizer.core.to_str()), model.card.special_tokens
    before, after = ([special.start], []) if model.card.task == cards.QUERIES else (special.lead, [special.end])
    name = core.id_to_token
    core.post_processor = processors.TemplateProcessing(
        single=[*map(name, before), "$A", *map(name, after)],
        special_tokens=[(name(id), id) for id in {*before, *after}],
    )
    (folder / "tokenizer.json").write_text(core.to_str(), encoding="utf-8")
    end = name(special.end)
    config = {
        "tokenizer_class": _TOKENIZER_CLASS,
        "bos_token": name(next(iter(before), special.start)),
        "eos_token": end,
        **{f"{role}_token": end if core.token_to_id(f"<{role}>") is None else f"<{role}>" for role in ("pad", "unk")},
        "model_max_length": model.card.shape.max_tokens,
        "model_input_names": ["input_ids", "attention_mask"],
        "split_special_tokens": True,
        "clean_up_tokenization_spaces": False,
    }
    _write_json(folder / "tokenizer_config.json", config)


def _write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")
