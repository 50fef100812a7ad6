"""Detects the references' script, to choose a tokenizer that suits it and to warn of metrics that do not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.boundaries import HAN, KANA, SOUTHEAST_ASIAN
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.evaluation.scoring.kernels.symbols import code_points
from phrasemill.evaluation.scoring.texts import non_ascii
from phrasemill.v1.scoring_pb2 import ScoreOptions

UNDETERMINED = "und"  # BCP 47's code; here, a language in another script than Latin

_TAG = re.compile(r"([A-Za-z]{2,3})([-_]([A-Z]{2}|[A-Z][a-z]{3}|[0-9]{3}))*")
# The first three are sacreBLEU's. It has none for the other languages without spaces.
_BLEU_TOKENIZERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab", "yue": "zh"}
_BLEU_TOKENIZERS |= dict.fromkeys(["th", "lo", "km", "my", "bo"], "char")

_DECIDING_SHARE, _NOTED_SHARE = 1 / 3, 0.02  # of the references
_ACCENTED_SHARE = 0.2  # English has a few such references, with names and loan words
_SAMPLED_A_CHUNK, _SAMPLED = 50, 2_000

_NOTHING, _SPACE, _ASCII, _ACCENTED, _OTHER, _HAN, _KANA, _SOUTHEAST_ASIAN = range(8)
_SCRIPTS = np.zeros(0x40001, np.uint8)
for _script, _ranges in {
    _SPACE: [(0x09, 0x0D), (0x20, 0x20)],
    _ASCII: [(0x41, 0x5A), (0x61, 0x7A)],
    _ACCENTED: [(0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x2AF), (0x300, 0x36F), (0x1E00, 0x1EFF)],
    _OTHER: [
        *((0x370, 0x1CFF), (0x1F00, 0x1FFF), (0x2C00, 0x2DFF), (0x3100, 0x31BF), (0xA000, 0xD7FF), (0xFB1D, 0xFDFF)),
        *((0xFE70, 0xFEFC), (0xFF21, 0xFF3A), (0xFF41, 0xFF5A), (0x10000, 0x1CBFF), (0x1E000, 0x1EFFF)),
    ],
    _HAN: HAN,
    _KANA: KANA,
    _SOUTHEAST_ASIAN: SOUTHEAST_ASIAN,
}.items():
    for _first, _last in _ranges:
        _SCRIPTS[_first : _last + 1] = _script


def primary(language: str) -> str:
    """The language of a tag such as `zh-Hans`, without its script or region."""
    if not language:
        return ""
    if not (tag := _TAG.fullmatch(language)):
        raise InvalidInput(
            f"language must be the code of the references' language alone, such as zh or pt-BR, not {language[:40]!r}",
            "INVALID_OPTION",
        )
    return tag[1].lower()


def bleu_tokenizer(language: str) -> str:
    return _BLEU_TOKENIZERS.get(primary(language), "13a")


@dataclass
class Survey:
    """Counts of references by how they are written. A reference may count under several heads."""

    total: int = 0
    accented: int = 0  # with a Latin letter beyond a-z
    non_latin: int = 0  # a third or more in other scripts
    unspaced: int = 0  # those of them with no spaces between words
    chinese: int = 0  # those of them in Han characters alone
    sample: list[str] = field(default_factory=list)

    def add(self, references: Sequence[str]) -> None:
        self.total += len(references)
        if len(self.sample) < _SAMPLED:
            self.sample += references[:: len(references) // _SAMPLED_A_CHUNK + 1]
        if texts := non_ascii(references):
            counts = np.array([self.accented, self.non_latin, self.unspaced, self.chinese])
            _survey(*code_points(texts), _SCRIPTS, np.empty(_SOUTHEAST_ASIAN + 1, np.int64), counts)
            self.accented, self.non_latin, self.unspaced, self.chinese = counts.tolist()

    @property
    def has_non_latin(self) -> bool:
        return self.non_latin >= _NOTED_SHARE * self.total

    @property
    def has_accents(self) -> bool:
        return self.accented >= _ACCENTED_SHARE * self.total

    def english_model_caveat(self, model: str, language: str) -> str:
        """The note of a metric whose model knows only English."""
        if language in ("", "en") and not self.has_non_latin and not self.has_accents:
            return ""
        return f"{model} knows only English, which these references seem not to be"

    def fraction(self, count: int) -> str:
        return f"{count:,} of {self.total:,} references"

    def unspaced_caveat(self, splitter: str, fix: str) -> str:
        """The note of a metric that takes what lies between spaces for a word."""
        if self.unspaced < _NOTED_SHARE * self.total:
            return ""
        return f"{self.fraction(self.unspaced)} lack spaces between words, so {splitter} takes phrases for words; {fix}"

    def adapt(self, options: ScoreOptions) -> ScoreOptions | None:
        """The options that suit these references, if the caller named no language and English ones would not do."""
        if options.language or self.non_latin < _DECIDING_SHARE * self.total:
            return None
        adapted = build(ScoreOptions, options)
        adapted.language = UNDETERMINED
        if self.unspaced >= _DECIDING_SHARE * self.total:
            if 2 * self.chinese > self.unspaced:
                adapted.language = "zh"
            elif not adapted.bleu.tokenize:
                adapted.bleu.tokenize = "char"
        return adapted


@kernel
def _survey(codes: Array, bounds: Array, scripts: Array, letters: Array, out: Array) -> None:
    """Add to the counts of `Survey`. A Han or kana character says about as much as three letters."""
    for t in range(len(bounds) - 1):
        for script in range(len(letters)):
            letters[script] = 0
        for code in codes[bounds[t] : bounds[t + 1]]:
            letters[scripts[min(code, np.uint32(len(scripts) - 1))]] += 1
        spaced = letters[_ASCII] + letters[_ACCENTED] + letters[_OTHER]
        dense = 3 * (letters[_HAN] + letters[_KANA]) + letters[_SOUTHEAST_ASIAN]
        # Text that was split into words has under ten such letters a word. Latin words bring their own spaces.
        words = 1 + max(0, letters[_SPACE] - spaced // 3)
        unspaced = dense > 0 and 2 * dense >= spaced and (words == 1 or dense > 10 * words)
        out[0] += letters[_ACCENTED] > 0
        out[1] += dense + letters[_OTHER] > 0 and 3 * (dense + letters[_OTHER]) >= dense + spaced
        out[2] += unspaced
        out[3] += unspaced and letters[_KANA] + letters[_SOUTHEAST_ASIAN] == 0
