"""Makes a small student of a pre-trained Transformer, by keeping some of its layers and some of its vocabulary.

Fine-tuning then mends it. This is "shrink and fine-tune" (Shleifer and Rush 2020).
"""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import tokenizers

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.nn import saved
from phrasemill.nn.saved import SavedModel
from phrasemill.nn.tokenizer import Tokenizer
from phrasemill.v1.model_pb2 import ModelCard, Shape, SpecialTokens

SIZES = ("encoder_layers", "layers", "vocabulary")
"""The fields of a shape that can shrink."""
_LAYER = re.compile(r"(encoder|decoder)\.layers\.(\d+)\.(.*)")
_TEXTS_AT_ONCE = 4096


def shrink(model: SavedModel, wanted: Shape, texts: Iterable[str]) -> SavedModel:
    """The model with the sizes that `wanted` sets. The tokens that `texts` use most are kept first."""
    card = build(ModelCard, model.card)
    sizes = {name: getattr(wanted, name) for name in SIZES if wanted.HasField(name)}  # type: ignore[arg-type]
    if not (sizes := {name: size for name, size in sizes.items() if size != getattr(card.shape, name)}):
        return model
    for name, size in sizes.items():
        if card.shape.family != "bart":
            raise InvalidInput(f"shape.{name} can change only for a new model or a BART", "INVALID_OPTION")
        if not 0 < size < getattr(card.shape, name):
            raise InvalidInput(
                f"shape.{name} must be from 1 to the model's {getattr(card.shape, name)}", "INVALID_OPTION"
            )
        setattr(card.shape, name, size)
    layers = {
        "encoder": spaced(model.card.shape.encoder_layers, card.shape.encoder_layers),
        "decoder": spaced(model.card.shape.layers, card.shape.layers),
    }
    weights, words = {}, model.tokenizer
    for name, tensor in saved.weights_of(model.model).items():
        if not (parts := _LAYER.fullmatch(name)):
            weights[name] = tensor
        elif (old := int(parts[2])) in layers[parts[1]]:
            weights[f"{parts[1]}.layers.{layers[parts[1]].index(old)}.{parts[3]}"] = tensor
    if "vocabulary" in sizes:
        words, ids = trim(words, sizes["vocabulary"], texts)
        weights["embedding.weight"], card.shape.vocabulary = weights["embedding.weight"][ids], len(ids)
        card.special_tokens.CopyFrom(words.special)
    return SavedModel(card, saved.with_weights(card.shape, weights).eval(), words)


def spaced(layers: int, kept: int) -> list[int]:
    """Layers that lie as far apart as they can. A single one is the last, which the output layer knows best."""
    return [layers - 1 - round(step * (layers - 1) / max(1, kept - 1)) for step in reversed(range(kept))]


def trim(words: Tokenizer, size: int, texts: Iterable[str]) -> tuple[Tokenizer, list[int]]:
    """A byte-level BPE with only `size` of its tokens, and the old id of each. It still spells any text.

    A token is kept with the tokens that it is merged from, so a word of kept tokens is split as it was before.
    """
    spec: dict[str, Any] = json.loads(words.core.to_str())
    if spec["model"]["type"] != "BPE" or (spec["pre_tokenizer"] or {}).get("type") != "ByteLevel":
        raise InvalidInput("only a byte-level BPE vocabulary can shrink; unset shape.vocabulary", "INVALID_OPTION")
    ids, parts = words.core.get_vocab(), {left + right: (left, right) for left, right in spec["model"]["merges"]}
    kept = {token for token in ids if len(token) == 1} | {each["content"] for each in spec["added_tokens"]}
    if size < len(kept):
        raise InvalidInput(f"shape.vocabulary must be at least {len(kept)}, to spell any text", "INVALID_OPTION")

    def missing(token: str) -> Iterator[str]:
        if token not in kept:
            yield token
            for part in parts.get(token, ()):
                yield from missing(part)

    for token in itertools.chain(_by_use(words, texts), parts):  # Merges come in order of frequency.
        if len(kept) + len(more := set(missing(token))) <= size:
            kept |= more
    tokens = sorted(kept, key=ids.__getitem__)
    old_ids = [ids[token] for token in tokens]
    spec["model"]["vocab"] = new_ids = {token: place for place, token in enumerate(tokens)}
    spec["model"]["merges"] = [pair for pair in spec["model"]["merges"] if kept >= {*pair, "".join(pair)}]
    spec["added_tokens"] = [each | {"id": new_ids[each["content"]]} for each in spec["added_tokens"]]
    spec["post_processor"] = None  # It holds ids, and `Tokenizer` adds the special tokens itself.
    old, place = words.special, old_ids.index
    special = SpecialTokens(start=place(old.start), lead=map(place, old.lead), end=place(old.end))
    return Tokenizer(tokenizers.Tokenizer.from_str(json.dumps(spec)), special), old_ids


def _by_use(words: Tokenizer, texts: Iterable[str]) -> list[str]:
    counts, remaining = Counter[int](), iter(texts)
    while batch := list(itertools.islice(remaining, _TEXTS_AT_ONCE)):
        for encoding in words.core.encode_batch_fast(batch, add_special_tokens=False):
            counts.update(encoding.ids)
    return [str(words.core.id_to_token(id)) for id in sorted(counts, key=lambda id: (-counts[id], id))]
