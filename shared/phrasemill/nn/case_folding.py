"""Folds the case of a GPT-2 vocabulary, so that a lower-case log can use what the model knows of names.

GPT-2 has one token for " Wisconsin", and spells " wisconsin" in three that it has hardly seen together. After folding,
the one token is spelled in lower case. Queries take a tenth fewer tokens, and the output layer is a quarter smaller.
"""

import math
import string

import tokenizers
import torch
from tokenizers import decoders, models, pre_tokenizers

from phrasemill.nn import saved
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.v1.model_pb2 import ModelCard, SpecialTokens

_SPACE = "Ġ"  # In a byte-level token. `str.lower` would change it, and the letters that stand for other bytes.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_EMBEDDINGS = "embedding.weight"
_RANK_OFFSET, _TOKEN_COST = 300, 3
"""A token's log-probability is guessed from its rank by Zipf's law, less a cost that favours few tokens."""


def can_fold(model: SavedModel) -> bool:
    core = model.tokenizer.core
    is_byte_level_bpe = isinstance(core.model, models.BPE) and isinstance(core.pre_tokenizer, pre_tokenizers.ByteLevel)
    return model.card.shape.family == "gpt2" and is_byte_level_bpe and core.normalizer is None


def is_folded(tokenizer: Tokenizer) -> bool:
    core = tokenizer.core
    return isinstance(core.model, models.Unigram) and isinstance(core.pre_tokenizer, pre_tokenizers.ByteLevel)


def lower(text: str) -> str:
    """The text as a folded model reads it best."""
    return text.translate(_LOWER)


def fold(model: SavedModel) -> SavedModel:
    """The model with one token for all the cases of a word. It depends on no corpus, and still spells any text.

    The token's embedding is the mean of theirs, weighted by Zipf's law: BPE numbers its tokens by frequency.
    """
    old, special = model.tokenizer.core, model.card.special_tokens
    added = {token.content for token in old.get_added_tokens_decoder().values()}
    variants: dict[str, list[int]] = {}
    for token, number in sorted(old.get_vocab().items(), key=lambda item: item[1]):
        if len(token) == 1 or token in added:  # Single bytes keep their capitals.
            variants[token] = [number]
        elif token.startswith(_SPACE) or token == lower(token):
            variants.setdefault(lower(token), []).append(number)
    scored = [(token, -math.log(numbers[0] + _RANK_OFFSET) - _TOKEN_COST) for token, numbers in variants.items()]
    core = tokenizers.Tokenizer(models.Unigram(scored, None))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=True), decoders.ByteLevel()
    core.add_special_tokens(sorted(added))

    card = ModelCard()
    card.CopyFrom(model.card)
    renumbered = {number: new for new, numbers in enumerate(variants.values()) for number in numbers}
    card.special_tokens.CopyFrom(SpecialTokens(start=renumbered[special.start], end=renumbered[special.end]))
    card.shape.vocabulary = len(variants)
    weights = saved.weights_of(model.model)
    weights[_EMBEDDINGS] = _averaged(weights[_EMBEDDINGS], list(variants.values()))
    return SavedModel(card, saved.with_weights(card.shape, weights).eval(), Tokenizer(core, card.special_tokens))


def _averaged(embeddings: torch.Tensor, groups: list[list[int]]) -> torch.Tensor:
    old = torch.tensor([number for group in groups for number in group])
    new = torch.repeat_interleave(torch.tensor([len(group) for group in groups]))
    weights = 1 / (old + 1)
    sums = embeddings.new_zeros(len(groups), embeddings.shape[1]).index_add_(0, new, embeddings[old] * weights[:, None])
    return sums / torch.bincount(new, weights)[:, None]
