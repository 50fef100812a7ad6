"""Maps the weights of our Transformer to and from those of GPT-2, BART and mBART in `transformers`."""

from collections.abc import Iterator, Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from phrasemill.v1.model_pb2 import Shape

_POSITION_OFFSET = 2  # BART leaves the first rows of its position table unused.
_GPT2_LAYER = {
    "self_norm": ["ln_1"],
    "self_qkv": ["attn.c_attn"],
    "self_out": ["attn.c_proj"],
    "feed_norm": ["ln_2"],
    "feed_in": ["mlp.c_fc"],
    "feed_out": ["mlp.c_proj"],
}
_BART_LAYER = {
    "self_norm": ["self_attn_layer_norm"],
    "self_qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_out": ["self_attn.out_proj"],
    "feed_norm": ["final_layer_norm"],
    "feed_in": ["fc1"],
    "feed_out": ["fc2"],
}
_BART_CROSS = {
    "cross_norm": ["encoder_attn_layer_norm"],
    "cross_q": ["encoder_attn.q_proj"],
    "cross_kv": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_out": ["encoder_attn.out_proj"],
}


def from_transformers(shape: Shape, theirs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    theirs = {name.removeprefix(_prefix(shape)): tensor for name, tensor in theirs.items()}
    if tied := [name for name in ("decoder.embed_tokens.weight", "lm_head.weight") if name in theirs]:
        theirs.setdefault("shared.weight", theirs[tied[0]])  # A file may keep any one of the tied names.
    ours = {}
    for name, parts in _names(shape):
        if all(part in theirs for part in parts):
            tensor = torch.cat([theirs[part] for part in parts]) if len(parts) > 1 else theirs[parts[0]]
            if "positions" in name:
                tensor = tensor[0 if shape.family == "gpt2" else _POSITION_OFFSET :][: shape.max_tokens]
            ours[name] = tensor.t() if _is_transposed(shape, name) else tensor
    return ours


def to_transformers(shape: Shape, ours: Mapping[str, Tensor]) -> dict[str, Tensor]:
    theirs = {}
    for name, parts in _names(shape):
        tensor = ours[name].t() if _is_transposed(shape, name) else ours[name]
        if "positions" in name and shape.family != "gpt2":
            tensor = F.pad(tensor, (0, 0, _POSITION_OFFSET, 0))
        for part, piece in zip(parts, tensor.chunk(len(parts)), strict=True):
            theirs[_prefix(shape) + part] = piece.clone(memory_format=torch.contiguous_format)
    return theirs


def _prefix(shape: Shape) -> str:
    return "transformer." if shape.family == "gpt2" else "model."


def _is_transposed(shape: Shape, name: str) -> bool:
    return shape.family == "gpt2" and ".layers." in name


def _names(shape: Shape) -> Iterator[tuple[str, list[str]]]:
    """Each of our weights, and theirs that it is stacked from."""
    if shape.family == "gpt2":
        yield "embedding.weight", ["wte.weight"]
        yield "decoder.positions.weight", ["wpe.weight"]
        yield from _with_biases("decoder.", "", {"output_norm": ["ln_f"]})
        for index in range(shape.layers):
            yield from _with_biases(f"decoder.layers.{index}.", f"h.{index}.", _GPT2_LAYER)
        return
    yield "embedding.weight", ["shared.weight"]
    norms = {"input_norm": ["layernorm_embedding"]} | (
        {"output_norm": ["layer_norm"]} if shape.family == "mbart" else {}
    )
    sides = [("encoder", shape.encoder_layers, _BART_LAYER), ("decoder", shape.layers, _BART_LAYER | _BART_CROSS)]
    for side, depth, modules in sides:
        yield f"{side}.positions.weight", [f"{side}.embed_positions.weight"]
        yield from _with_biases(f"{side}.", f"{side}.", norms)
        for index in range(depth):
            yield from _with_biases(f"{side}.layers.{index}.", f"{side}.layers.{index}.", modules)


def _with_biases(ours: str, theirs: str, modules: Mapping[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    for name, parts in modules.items():
        for kind in ("weight", "bias"):
            yield f"{ours}{name}.{kind}", [f"{theirs}{part}.{kind}" for part in parts]
