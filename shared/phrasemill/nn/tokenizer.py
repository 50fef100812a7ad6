"""Trains, loads and runs tokenizers. Ours lose no character; a text that an imported one would change is refused."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, trainers

from phrasemill.core.errors import InvalidInput
from phrasemill.v1.model_pb2 import SpecialTokens

FILE = "tokenizer.json"
_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]  # BART's, in its order, so that other tools find what they expect.
OWN_SPECIAL_TOKENS = SpecialTokens(start=2, end=2)
_MIN_CHARACTER_COUNT = 2
_COVERAGE = 0.999
_FIRST_UNCOMMON = "\0"


class Tokenizer:
    def __init__(self, core: tokenizers.Tokenizer, special: SpecialTokens) -> None:
        core.no_padding()
        core.no_truncation()
        core.encode_special_tokens = True  # A user's `</s>` is text.
        self.core, self.special = core, special
        self._lead, self._end = list(special.lead), [special.end]
        self._lossless = core.normalizer is None and (
            isinstance(core.pre_tokenizer, pre_tokenizers.ByteLevel) or getattr(core.model, "byte_fallback", False)
        )

    @classmethod
    def of_subwords(cls, texts: Iterable[str], size: int) -> Self:
        """Byte-level BPE."""
        core = tokenizers.Tokenizer(models.BPE())
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=True), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=size, min_frequency=2, special_tokens=_SPECIALS, initial_alphabet=alphabet, show_progress=False
        )
        core.train_from_iterator(texts, trainer)
        return cls(core, OWN_SPECIAL_TOKENS)

    @classmethod
    def of_characters(cls, texts: Iterable[str], size: int) -> Self:
        """A token for each character that is not very rare, the commonest first. Any other is spelled in UTF-8."""
        counts: Counter[str] = Counter()
        for text in texts:
            counts.update(text)
        tokens = [*_SPECIALS, *map(chr, range(0x80)), *(f"<0x{byte:02X}>" for byte in range(0x80, 0xF5))]
        known = [each for each, count in counts.most_common() if not each.isascii() and count >= _MIN_CHARACTER_COUNT]
        tokens += known[: max(0, size - len(tokens))]
        ranked = sorted(tokens[len(_SPECIALS) :], key=lambda token: -counts[token])
        covered = list(itertools.accumulate(counts[token] for token in ranked))
        enough = bisect.bisect_left(covered, _COVERAGE * counts.total()) + 1
        common = ranked[:enough] if counts and enough < len(ranked) else []  # Bytes are common if it is not covered.
        tokens = list(dict.fromkeys([*_SPECIALS, *common, *tokens]))
        core = tokenizers.Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, [], byte_fallback=True))
        core.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
        core.add_special_tokens(_SPECIALS)
        return cls(core, OWN_SPECIAL_TOKENS)

    @classmethod
    def load(cls, folder: Path, special: SpecialTokens) -> Self:
        return cls(read_core(folder), special)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.core.to_str(), encoding="utf-8")

    def common_characters(self) -> int:
        """How many tokens of `of_characters` come before the uncommon ones, or 0 if it could not tell them apart."""
        first = self.core.token_to_id(_FIRST_UNCOMMON)
        return 0 if first in (None, len(_SPECIALS)) else int(first)

    def __len__(self) -> int:
        return int(self.core.get_vocab_size())

    def encode(self, texts: Sequence[str]) -> list[list[int] | None]:
        """Each text between its lead and its end token, or None for one that would not come back whole."""
        ids = [encoding.ids for encoding in self.core.encode_batch_fast(texts, add_special_tokens=False)]
        echoes = texts if self._lossless else self.decode(ids)
        return [
            self._lead + tokens + self._end if self._lossless or text.split() == echo.split() else None
            for tokens, text, echo in zip(ids, texts, echoes, strict=True)
        ]

    def token_spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The characters that each token of `encode` covers. The lead and the end token cover none."""
        encodings = self.core.encode_batch(texts, add_special_tokens=False)
        return [[*[(0, 0)] * len(self._lead), *encoding.offsets, (0, 0)] for encoding in encodings]

    def encode_lines(self, texts: Sequence[str], limit: int, lines: Sequence[str]) -> list[list[int]]:
        """Like `encode`, but a text that is too long or would be changed is an error, with its name in `lines`."""
        too_long = "{} is too long: this model reads at most " + f"{limit} tokens; shorten or split it"
        for text, line in zip(texts, lines, strict=True):
            if len(text) > 100 * limit:
                raise InvalidInput(too_long.format(line), "TOO_LONG")
        encoded = []
        for tokens, text, line in zip(self.encode(texts), texts, lines, strict=True):
            if tokens is None:
                (echo,) = self.decode([self.core.encode(text, add_special_tokens=False).ids])
                lost = " ".join(map(repr, sorted(set("".join(text.split())) - set(echo))[:5])) or "some characters"
                raise InvalidInput(
                    f"{line}: this model's tokenizer cannot keep {lost}; remove them, or use a model that loses "
                    "no character, such as bart",
                    "CANNOT_ENCODE",
                )
            if len(tokens) > limit:
                raise InvalidInput(too_long.format(line), "TOO_LONG")
            encoded.append(tokens)
        return encoded

    def prefix(self, text: str = "", limit: int = 0) -> list[int]:
        """What the decoder reads before it writes the rest of a text that starts with `text`."""
        return [self.special.start, *(self.encode_lines([text], limit, ["the prefix"])[0][:-1] if text else self._lead)]

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self.core.decode_batch(sequences, skip_special_tokens=True)]


def fault(tokens: list[int] | None, limit: int) -> str | None:
    """Why a result of `Tokenizer.encode` cannot be used, if it cannot."""
    return "cannot_encode" if tokens is None else "too_long" if len(tokens) > limit else None


def read_core(folder: Path) -> tokenizers.Tokenizer:
    text = (folder / FILE).read_text(encoding="utf-8", errors="replace")
    try:
        return tokenizers.Tokenizer.from_str(text)
    except Exception as error:  # The library raises nothing more specific.
        raise InvalidInput(f"the model's {FILE} is damaged: {error}", "BAD_MODEL") from None
