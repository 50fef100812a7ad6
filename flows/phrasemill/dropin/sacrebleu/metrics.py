"""sacreBLEU's metric classes. As there, `references` holds one list for each set of references."""

import os
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from phrasemill.client.scoring import References, in_step
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build, update
from phrasemill.dropin import calls
from phrasemill.dropin.sacrebleu.results import BLEUScore, CHRFScore, Signature, TERScore
from phrasemill.v1.scoring_pb2 import Score, ScoreOptions

__all__ = ["BLEU", "CHRF", "METRICS", "TER", "BLEUScore", "CHRFScore", "TERScore"]

R = TypeVar("R")
ReferenceSets = Sequence[Sequence[str | None]]


class Metric(Generic[R]):
    def __init__(
        self, name: str, result: Callable[[Score], R], references: ReferenceSets | None, **fields: Any
    ) -> None:
        self._name, self._result, self._options = name, result, calls.options(name, **fields)
        self._references = None if references is None else _by_segment(references)
        self._latest: Score | None = None

    def sentence_score(self, hypothesis: str, references: Sequence[str]) -> R:
        if isinstance(references, str):
            raise TypeError("`references` must be a list of strings, even if there is only one")
        return self._score([hypothesis], [references], self._options)

    def corpus_score(self, hypotheses: Sequence[str], references: ReferenceSets | None, n_bootstrap: int = 1) -> R:
        """With `references=None`, against those given to the constructor. `n_bootstrap` over 1 adds an interval."""
        groups = self._references if references is None else _by_segment(references)
        if groups is None:
            raise InvalidInput("there are no references; give them here or to the constructor", "NO_REFERENCE")
        options = build(ScoreOptions, self._options)
        if n_bootstrap > 1:
            update(options, {"confidence": True, "resamples": n_bootstrap, "seed": _seed()})
        return self._score(hypotheses, groups, options)

    def score_segments(self, hypotheses: Sequence[str], references: References) -> R:
        """`corpus_score` with a list of references for each hypothesis. sacreBLEU has no such method."""
        return self._score(hypotheses, references, self._options)

    def get_signature(self) -> Signature:
        if self._latest is None and self._references:
            self.corpus_score([""] * len(self._references), None)  # The service writes signatures.
        if self._latest is None:
            raise ValueError("the number of references is unknown; score something first")
        return Signature(self._latest.signature)

    def _score(self, hypotheses: Sequence[str], references: References, options: ScoreOptions) -> R:
        self._latest = score = calls.score(hypotheses, references, options)[self._name]
        return self._result(score)


class BLEU(Metric[BLEUScore]):
    TOKENIZER_DEFAULT = "13a"
    SMOOTH_DEFAULTS: ClassVar[dict[str, float | None]] = {"none": None, "floor": 0.1, "add-k": 1, "exp": None}

    def __init__(
        self,
        lowercase: bool = False,
        force: bool = False,
        tokenize: str | None = None,
        smooth_method: str = "exp",
        smooth_value: float | None = None,
        max_ngram_order: int = 4,
        effective_order: bool = False,
        trg_lang: str = "",
        references: ReferenceSets | None = None,
    ) -> None:
        bleu = {
            "lowercase": lowercase,
            "force": force,
            "tokenize": tokenize or (None if trg_lang else self.TOKENIZER_DEFAULT),  # Unset, the script would choose.
            "smooth_method": smooth_method,
            "smooth_value": smooth_value,
            "max_ngram_order": max_ngram_order,
            "effective_order": effective_order,
        }
        result: Callable[[Score], BLEUScore] = BLEUScore
        if smooth_method == "add-k":
            result = partial(BLEUScore, added=1 if smooth_value is None else smooth_value)
        super().__init__("bleu", result, references, bleu=bleu, language=trg_lang or None)


class CHRF(Metric[CHRFScore]):
    CHAR_ORDER, WORD_ORDER, BETA = 6, 0, 2

    def __init__(
        self,
        char_order: int = CHAR_ORDER,
        word_order: int = WORD_ORDER,
        beta: int = BETA,
        lowercase: bool = False,
        whitespace: bool = False,
        eps_smoothing: bool = False,
        references: ReferenceSets | None = None,
    ) -> None:
        chrf = {
            "char_order": char_order,
            "word_order": word_order,
            "beta": beta,
            "lowercase": lowercase,
            "whitespace": whitespace,
            "eps_smoothing": eps_smoothing,
        }
        super().__init__("chrf", CHRFScore, references, chrf=chrf)


class TER(Metric[TERScore]):
    def __init__(
        self,
        normalized: bool = False,
        no_punct: bool = False,
        asian_support: bool = False,
        case_sensitive: bool = False,
        references: ReferenceSets | None = None,
    ) -> None:
        ter = {
            "normalized": normalized,
            "no_punct": no_punct,
            "asian_support": asian_support,
            "case_sensitive": case_sensitive,
        }
        super().__init__("ter", TERScore, references, ter=ter)


METRICS = {"BLEU": BLEU, "CHRF": CHRF, "TER": TER}


def _by_segment(sets: ReferenceSets) -> list[Any]:
    advice = "each set needs an item for every segment, which may be None"
    blocks = in_step([(f"reference set {number}", each) for number, each in enumerate(sets, 1)], advice)
    return [group for block in blocks for group in zip(*block, strict=True)]


def _seed() -> str | int | None:
    given = os.environ.get("SACREBLEU_SEED")
    return random.getrandbits(32) if given and given.lower() == "none" else given
