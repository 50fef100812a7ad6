"""Opening a model in the folder format of `transformers`.

GPT-2 and BART weights go into Phrasemill's own Transformer, which wastes nothing on padding. Any other model runs
through `transformers` itself. Either way, its scores are checked against those of `transformers`.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import pre_tokenizers
from torch import Tensor

from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card as cards
from phrasemill.nn import parity, saved, weight_names
from phrasemill.nn.architectures import pretrained
from phrasemill.nn.tokenizer import Tokenizer, read_core
from phrasemill.v1.model_pb2 import ModelCard, Shape, SpecialTokens

# The settings that our Transformer has built in, with the values that `transformers` takes when they are absent.
_GPT2 = {
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "add_cross_attention": False,
    "tie_word_embeddings": True,
}
_BART = {"activation_function": "gelu", "scale_embedding": False, "tie_word_embeddings": True}


def load(folder: Path, wanted: Shape) -> saved.SavedModel:
    """`wanted` gives the dropout and the most tokens."""
    config = cards.read_config(folder)
    weights = {
        name: tensor for file in folder.glob("*.safetensors") for name, tensor in saved.read_tensors(file).items()
    }
    positions = config.get("n_positions") or config.get("max_position_embeddings") or wanted.max_tokens
    shape = Shape(vocabulary=config["vocab_size"], max_tokens=min(wanted.max_tokens, positions), dropout=wanted.dropout)
    original = pretrained.load_network(config, weights)
    if (own := _own_shape(config, weights)) and pretrained.has_tied_output(original):
        shape.MergeFrom(own)
        weights = weight_names.from_transformers(shape, weights)
    else:
        shape.MergeFrom(Shape(architecture="pretrained", config=json.dumps(config, sort_keys=True)))
        # Just the weights that saving writes, so that the check also covers loading the saved model.
        weights = {f"network.{name}": tensor for name, tensor in saved.weights_of(original).items()}
    tokenizer = _tokenizer(folder, config)
    card = ModelCard(task=cards.task_of(config), shape=shape, special_tokens=tokenizer.special)
    model = saved.with_weights(shape, weights).eval()
    if difference := parity.difference(model, original):
        raise InvalidInput(
            f"this {config['model_type']} model does not run here as it does in transformers ({difference}); "
            "choose another, such as a GPT-2, Llama, BART or T5 model",
            "SCORES_DIFFER",
        )
    return saved.SavedModel(card, model, tokenizer)


def _own_shape(config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Shape | None:
    def has(settings: Mapping[str, Any]) -> bool:
        return all(config.get(key, value) == value for key, value in settings.items())

    family = config["model_type"]
    if family == "gpt2" and has(_GPT2):
        width = config["n_embd"]
        sizes = {
            "layers": config["n_layer"],
            "heads": config["n_head"],
            "feed_forward": config.get("n_inner") or 4 * width,
        }
        return Shape(architecture="transformer", family=family, width=width, **sizes)
    if family != "bart" or ("final_logits_bias" in weights and weights["final_logits_bias"].any()):
        return None
    heads, feed_forward = config["decoder_attention_heads"], config["decoder_ffn_dim"]
    if not has(_BART | {"encoder_attention_heads": heads, "encoder_ffn_dim": feed_forward}):
        return None
    sizes = {"layers": config["decoder_layers"], "encoder_layers": config["encoder_layers"], "width": config["d_model"]}
    return Shape(architecture="transformer", family=family, heads=heads, feed_forward=feed_forward, **sizes)


def _tokenizer(folder: Path, config: Mapping[str, Any]) -> Tokenizer:
    core = read_core(folder)
    end = config.get("eos_token_id")
    end = end[0] if isinstance(end, list) else end
    if cards.task_of(config) == cards.PARAPHRASE:
        start, frame = config.get("decoder_start_token_id"), core.encode("").ids
        lead = frame[: frame.index(end)] if end in frame else []
    else:
        start, lead = end if config.get("bos_token_id") is None else config["bos_token_id"], []
        if isinstance(core.pre_tokenizer, pre_tokenizers.ByteLevel):
            # A query's first word gets the token that the word has inside a sentence, which the model knows best.
            core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    if start is None or end is None:
        raise InvalidInput("the model's config.json names no start or end token; choose a model that writes text")
    return Tokenizer(core, SpecialTokens(start=start, lead=lead, end=end))
