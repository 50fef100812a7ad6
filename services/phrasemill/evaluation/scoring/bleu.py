"""BLEU (Papineni et al. 2002) as sacreBLEU computes it.

A row is the hypothesis's length, a reference's length, the matches of each order, and the n-grams of each.
"""

import functools
import math
import re
import threading
from typing import Any

import numpy as np

from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.core.options import build
from phrasemill.evaluation.scoring.batch import Batch
from phrasemill.evaluation.scoring.kernels import Array, ngrams
from phrasemill.evaluation.scoring.kernels.boundaries import Split
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.evaluation.scoring.kernels.symbols import Spans, Symbols, code_points, find_words, number_words
from phrasemill.evaluation.scoring.languages import Survey, bleu_tokenizer
from phrasemill.evaluation.scoring.metric import Metric, sacrebleu_settings
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

_SPLITS = {
    "13a": Split.MTEVAL,
    "none": Split.SPACES,
    "zh": Split.CHINESE,
    "intl": Split.INTERNATIONAL,
    "char": Split.CHARACTERS,
}  # The other tokenizers are sacreBLEU's own.
_REPLACEMENTS = {"<skipped>": "", "-\n": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}  # 13a's, in order
_REPLACED = re.compile("|".join(_REPLACEMENTS))
_LOG_OF_ZERO = -9999999999.0  # sacreBLEU's
_SMOOTHING = {"floor": 0.1, "add-k": 1.0}  # sacreBLEU's, for the methods that take a value
_CLOSEST, _FIRST_CLOSEST, _SHORTEST = range(3)
_LENGTH_RULES = {"closest": _CLOSEST, "first_closest": _FIRST_CLOSEST, "shortest": _SHORTEST}
_original_lock = threading.Lock()  # A MeCab tagger serves one thread at a time.


class Bleu(Metric):
    name = "BLEU"

    def __init__(self, options: ScoreOptions) -> None:
        self._options, bleu, method = options, options.bleu, options.bleu.smooth_method
        self._order, self._length_rule = bleu.max_ngram_order, _LENGTH_RULES[bleu.reference_length]
        smoothing = bleu.smooth_value if bleu.HasField("smooth_value") else _SMOOTHING.get(method, 0.0)
        added, floor = (smoothing * (method == each) for each in ("add-k", "floor"))
        self._formula = added, floor, method == "exp", bleu.effective_order
        self._details = "/".join(["%.1f"] * self._order) + " (BP = %.3f ratio = %.3f hyp_len = %d ref_len = %d)"
        tokenizer = bleu.tokenize or bleu_tokenizer(options.language)
        self._split = _SPLITS.get(tokenizer)
        self._original = _with_tokenizer(tokenizer, bleu.lowercase) if self._split is None else None
        self._tokenizer = self._original.tokenizer_signature if self._original else tokenizer
        self.settings = sacrebleu_settings(
            case="lc" if bleu.lowercase else "mixed",
            eff=bleu.effective_order,
            tok=self._tokenizer,
            smooth=f"{method}[{smoothing:.2f}]" if method in _SMOOTHING else method,
            **({} if self._length_rule == _CLOSEST else {"reflen": bleu.reference_length}),
        )

    def statistics(self, batch: Batch) -> Array:
        text = number_words(self._words(batch), batch.groups)
        matches = ngrams.matches(text, batch.groups, self._order, pooled=True)
        rows = np.empty((len(matches), 2 + 2 * self._order), np.int32)
        _rows(text.bounds, batch.groups, matches, self._length_rule, rows)
        return rows

    def scores(self, totals: Array) -> Array:
        return self._parts(totals)[:, 0]

    def describe(self, totals: Array) -> Score:
        length, ref_length, *counts = totals.astype(np.int64).tolist()
        ((value, penalty, *precisions),) = self._parts(totals[None]).tolist()
        ratio = length / ref_length if ref_length else 0
        score = Score(score=value, details=self._details % (*precisions, penalty, ratio, length, ref_length))
        found = score.bleu
        found.bp, found.ratio, found.sys_len, found.ref_len = penalty, ratio, length, ref_length
        found.counts.extend(counts[: self._order])
        found.totals.extend(counts[self._order :])
        found.precisions.extend(precisions)
        if value == 0 and counts[0] and not counts[-1] and not self._options.bleu.effective_order:
            score.note = (
                f"BLEU is 0 because no hypothesis has {self._order} words; "
                "set bleu.effective_order=true, or use segment scores or chrF"
            )
        return score

    def caveat(self, references: Survey) -> str:
        if not references.unspaced:
            return ""
        mostly_chinese = 2 * references.chinese >= references.unspaced
        if self._tokenizer in ("13a", "none", "intl") or (self._tokenizer == "zh" and not mostly_chinese):
            fix = f"set bleu.tokenize={'zh' if mostly_chinese else 'char'}"
            return references.unspaced_caveat(f"the tokenizer {self._tokenizer}", fix)
        return ""

    def for_segments(self) -> "Bleu":
        options = build(ScoreOptions, self._options)
        options.bleu.effective_order = True
        return type(self)(options)

    def _parts(self, totals: Array) -> Array:
        """For each row: the score, the brevity penalty, and the precision of each order."""
        out = np.zeros((len(totals), 2 + self._order))
        _scores(np.ascontiguousarray(totals), *self._formula, out)
        return out

    def _words(self, batch: Batch) -> Spans:
        lowercase = self._options.bleu.lowercase
        if self._split is None:
            assert self._original
            with _original_lock:
                prepared = [self._original._preprocess_segment(text) for text in batch.texts]
                self._original.tokenizer.__call__.cache_clear()  # A server keeps none of its callers' text.
            return find_words(code_points(prepared), Split.SPACES)
        text = batch.code_points(lowercase)
        if self._split == Split.MTEVAL and (marked := _marked(text)):
            texts = batch.texts
            lines = {at: texts[at].lower() if lowercase else texts[at] for at in marked}
            if replaced := {at: _replace(line.rstrip()) for at, line in lines.items() if _REPLACED.search(line)}:
                text = code_points([replaced.get(at, each) for at, each in enumerate(texts)], lowercase)
        return find_words(text, self._split)


def _marked(text: Symbols) -> set[int]:
    """The texts that hold the rarest character of one of 13a's patterns. Few do."""
    encoded = text.values.tobytes()
    if not (b"&" in encoded or b"<" in encoded or b"\n" in encoded):
        return set()
    marks = np.flatnonzero((text.values == ord("&")) | (text.values == ord("<")) | (text.values == ord("\n")))
    return set((np.searchsorted(text.bounds, marks, "right") - 1).tolist())


@functools.cache
def _with_tokenizer(name: str, lowercase: bool) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    if name not in BLEU.TOKENIZERS:
        known = ", ".join(BLEU.TOKENIZERS)
        raise InvalidInput(f"unknown tokenizer {name[:40]!r}; use one of {known}", "INVALID_OPTION")
    try:
        return BLEU(lowercase=lowercase, tokenize=name)
    except (ImportError, RuntimeError, OSError, SystemExit) as error:  # a missing extra, or a failed download
        cause = " ".join(str(error).split())
        if name.endswith("-mecab") and "pip install" in cause:
            cause = (
                "MeCab is missing; install Phrasemill's extra [mecab] where the scoring runs, or set bleu.tokenize=char"
            )
        raise CannotProceed(f"the tokenizer {name} cannot start: {cause}") from None


def _replace(text: str) -> str:
    for old, new in _REPLACEMENTS.items():
        text = text.replace(old, new)
    return text


@kernel
def _rows(bounds: Array, groups: Array, matches: Array, length_rule: int, out: Array) -> None:
    """Put each segment's lengths and numbers of n-grams around its matches."""
    segments, order = matches.shape
    for s in range(segments):
        length, chosen = bounds[s + 1] - bounds[s], -1
        wanted = 0 if length_rule == _SHORTEST else length
        for r in range(segments + groups[s], segments + groups[s + 1]):
            theirs = bounds[r + 1] - bounds[r]
            gain = abs(chosen - wanted) - abs(theirs - wanted)
            if chosen < 0 or gain > 0 or (gain == 0 and theirs < chosen and length_rule == _CLOSEST):
                chosen = theirs
        out[s, 0], out[s, 1] = length, chosen
        for n in range(order):
            out[s, 2 + n], out[s, 2 + order + n] = matches[s, n], max(length - n, 0)


@kernel
def _scores(totals: Array, added: float, floor: float, halve: bool, effective: bool, out: Array) -> None:
    """`BLEU.compute_bleu` for many rows, with its operations in its order, so that the floats are the same."""
    order = (totals.shape[1] - 2) // 2
    for i in range(len(totals)):
        length, ref_length = totals[i, 0], totals[i, 1]
        out[i, 1] = 1.0 if length >= ref_length else math.exp(1 - ref_length / length) if length else 0.0
        if totals[i, 2] == 0:
            continue
        logs, used, divisor = 0.0, 0, 1.0
        for n in range(order):
            matched, total = totals[i, 2 + n] + added * (n > 0), totals[i, 2 + order + n] + added * (n > 0)
            if total == 0:
                break
            if matched == 0 and halve:
                divisor *= 2
                precision = 100.0 / (divisor * total)
            else:
                precision = 100.0 * (matched if matched else floor) / total
            logs += math.log(precision) if precision else _LOG_OF_ZERO
            out[i, 2 + n] = precision
            used += 1
        if used == order or effective:
            out[i, 0] = out[i, 1] * math.exp(logs / used)
