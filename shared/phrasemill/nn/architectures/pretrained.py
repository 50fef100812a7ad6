"""Any other causal or sequence-to-sequence model of `transformers`, such as T5, under the model contract."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from phrasemill.core import hub
from phrasemill.core.errors import InvalidInput
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.model import Model, State
from phrasemill.v1.model_pb2 import Shape

# Such settings can name code on the hub for `transformers` to fetch and run.
_UNSAFE_KEYS = ("implementation", "auto_map", "quantization", "use_kernels", "kernel_config", "transformers_weights")


@dataclass
class CachedState(State):
    cache: Any = None

    def select(self, rows: Tensor) -> None:
        super().select(rows)
        self.cache.reorder_cache(rows.flatten())


class Pretrained(Model):
    needs = ("config",)

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        config = configuration(shape)
        self.reads_source = config.is_encoder_decoder
        self.network = _network_class(config)(config)

    def embeddings(self) -> nn.Module:
        embeddings: nn.Module = self.network.get_input_embeddings()
        return embeddings

    def forward(self, batch: Batch) -> Tensor:
        source, inputs = batch.source, batch.inputs
        tokens = inputs.pad(inputs.tokens)  # Attention is causal, so padding on the right needs no mask.
        if source is None:
            return inputs.unpad(self.network(input_ids=tokens, use_cache=False).logits)
        output = self.network(
            input_ids=source.pad(source.tokens), attention_mask=source.mask, decoder_input_ids=tokens, use_cache=False
        )
        return inputs.unpad(output.logits)

    def begin(self, state: State, source: Sequences | None, steps: int) -> State:
        state = CachedState(state.sources, state.rows)
        if source is not None:
            encoded = self.network.get_encoder()(input_ids=source.pad(source.tokens), attention_mask=source.mask)
            state.per_row = [encoded.last_hidden_state, source.mask]
        return state

    def read_prefix(self, state: State, tokens: Tensor) -> Tensor:
        state.position += tokens.shape[1]
        return self._extend(state, tokens)

    def advance(self, state: State, tokens: Tensor) -> Tensor:
        return self._extend(state, tokens[:, None])

    def _extend(self, state: State, tokens: Tensor) -> Tensor:
        assert isinstance(state, CachedState)
        inputs: dict[str, Any] = {"input_ids": tokens}
        if state.per_row:
            memory, mask = state.per_row
            inputs = {"decoder_input_ids": tokens, "encoder_outputs": (memory,), "attention_mask": mask}
        output = self.network(**inputs, cache=state.cache, use_cache=True)
        state.cache = output.cache
        scores: Tensor = output.logits[:, -1]
        return scores


def configuration(shape: Shape) -> Any:
    from transformers import CONFIG_MAPPING

    values = json.loads(shape.config, object_hook=_harmless)
    if values.get("model_type") not in CONFIG_MAPPING:
        raise InvalidInput(f"transformers has no model type {values.get('model_type')!r}, and no model's code is run")
    if shape.HasField("dropout"):
        values.update({key: shape.dropout for key in values if "dropout" in key or key.endswith("pdrop")})
    return CONFIG_MAPPING[values["model_type"]].from_dict(values)


def load_network(config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Any:
    """A checkpoint as `transformers` itself loads it. It is given no folder, so it opens no file."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    parsed = configuration(Shape(config=json.dumps(config)))
    with hub.loading:
        network, report = _network_class(parsed).from_pretrained(
            None,
            config=parsed,
            state_dict=dict(weights),
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # So that they are reported, and not raised as a RuntimeError.
        )
    if report["missing_keys"] or report["mismatched_keys"]:
        raise InvalidInput("the model's weights do not fit its config.json; copy it again", "BAD_MODEL")
    return network.eval()


def has_tied_output(network: Any) -> bool:
    """Whether the output layer of a model of `transformers` is its table of embeddings."""
    return network.get_output_embeddings().weight is network.get_input_embeddings().weight


def _network_class(config: Any) -> Any:
    import transformers

    seq2seq = config.is_encoder_decoder
    classes = (
        transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING if seq2seq else transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    )
    if type(config) not in classes:
        raise InvalidInput(f"a {config.model_type} model does not write text; choose one like GPT-2, BART or T5")
    return classes[type(config)]


def _harmless(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if not any(part in key for part in _UNSAFE_KEYS)}
