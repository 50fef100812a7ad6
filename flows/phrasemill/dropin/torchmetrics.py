"""Stands in for `torchmetrics.text`: `from phrasemill.dropin.torchmetrics import SacreBLEUScore`.

Each class is a real `torchmetrics.Metric`. Its one state is the sum of the service's statistics, which is added up over
ranks, so the result is that of the whole corpus however it is split. Formulas and scales are torchmetrics'.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from phrasemill.client.scoring import Scores
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.dropin import calls
from phrasemill.v1.scoring_pb2 import ScoreOptions

__all__ = [
    "BLEUScore",
    "CHRFScore",
    "CharErrorRate",
    "ROUGEScore",
    "SacreBLEUScore",
    "TranslationEditRate",
    "WordErrorRate",
]

Predictions = str | Sequence[str]
Targets = str | Sequence[str | Sequence[str]]

_PRIVATE_PLANE = 0x100000
_VISIBLE_SPACES = {code: _PRIVATE_PLANE + code for code in range(0x3001) if chr(code).isspace()}


class _Summed(Metric):
    is_differentiable = False
    full_state_update = False
    sums: Tensor

    def __init__(self, options: ScoreOptions, size: int, dtype: torch.dtype = torch.int64, **kwargs: Any) -> None:
        """Counts are integers: in float32, as torchmetrics keeps them, they stop growing at 17 million."""
        super().__init__(**kwargs)  # It refuses any argument that is not `Metric`'s.
        self._options = options
        self.add_state("sums", torch.zeros(size, dtype=dtype), dist_reduce_fx="sum")

    def update(self, preds: Predictions, target: Targets) -> None:
        if isinstance(preds, str):
            is_flat = isinstance(target, str) or all(isinstance(each, str) for each in target)
            preds, target = [preds], [target] if is_flat else target  # type: ignore[list-item]
        if len(preds) or len(target):  # A rank's last batch may be empty.
            groups = [[each] if isinstance(each, str) else each for each in target]
            references = [list(map(self._prepare, group)) for group in groups]
            scores = calls.score(map(self._prepare, preds), references, self._options)
            self.sums += self.sums.new_tensor(self._statistics(scores, len(preds)))

    def _prepare(self, text: str) -> str:
        return text

    @abstractmethod
    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        """What one batch adds to `sums`."""


class SacreBLEUScore(_Summed):
    higher_is_better = True

    def __init__(
        self,
        n_gram: int = 4,
        smooth: bool = False,
        tokenize: str = "13a",
        lowercase: bool = False,
        weights: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        if weights is not None and len(weights) != n_gram:
            raise InvalidInput(f"there are {len(weights)} weights, but n_gram is {n_gram}; give one for each order")
        bleu = {"tokenize": tokenize, "lowercase": lowercase, "max_ngram_order": n_gram}
        bleu |= {"reference_length": "first_closest", "force": True, "effective_order": True}  # No note on a batch.
        super().__init__(calls.options("bleu", bleu=bleu), 2 + 2 * n_gram, **kwargs)
        self.n_gram, self.smooth, self.weights = n_gram, smooth, [1 / n_gram] * n_gram if weights is None else weights

    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        bleu = scores["bleu"].bleu
        return [bleu.sys_len, bleu.ref_len, *bleu.counts, *bleu.totals]

    def compute(self) -> Tensor:
        length, ref_length, counts, totals = torch.split(self.sums.float(), [1, 1, self.n_gram, self.n_gram])
        if counts.min() == 0:
            return counts.new_zeros(())
        added = counts.new_tensor([0, *[self.smooth] * (self.n_gram - 1)])
        log_precision = (counts.new_tensor(self.weights) * ((counts + added) / (totals + added)).log()).sum()
        log_penalty = (1 - ref_length / length).clamp(max=0).squeeze()
        return torch.exp(log_precision + log_penalty)


class BLEUScore(SacreBLEUScore):
    """BLEU of the words between spaces."""

    def __init__(
        self, n_gram: int = 4, smooth: bool = False, weights: Sequence[float] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(n_gram, smooth, "none", False, weights, **kwargs)


class CHRFScore(_Summed):
    higher_is_better = True

    def __init__(
        self,
        n_char_order: int = 6,
        n_word_order: int = 2,
        beta: float = 2.0,
        lowercase: bool = False,
        whitespace: bool = False,
        **kwargs: Any,
    ) -> None:
        chrf = {"char_order": n_char_order, "word_order": n_word_order, "beta": f"{beta:g}", "eps_smoothing": True}
        options = calls.options("chrf", chrf=chrf | {"lowercase": lowercase, "whitespace": whitespace})
        super().__init__(options, 3 * (n_char_order + n_word_order), **kwargs)
        self.beta = beta

    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        chrf = scores["chrf"].chrf
        return [*chrf.counts, *chrf.sys_totals, *chrf.ref_totals]

    def compute(self) -> Tensor:
        """The mean over the orders of each one's F-score, which in counts is (1 + β²) m / (β² r + h)."""
        matches, ours, theirs = self.sums.view(3, -1)
        return torch.nan_to_num((1 + self.beta**2) * matches / (self.beta**2 * theirs + ours)).mean()


class TranslationEditRate(_Summed):
    higher_is_better = False

    def __init__(
        self,
        normalize: bool = False,
        no_punctuation: bool = False,
        lowercase: bool = True,
        asian_support: bool = False,
        **kwargs: Any,
    ) -> None:
        ter = {"normalized": normalize, "no_punct": no_punctuation, "asian_support": asian_support}
        super().__init__(calls.options("ter", ter=ter | {"case_sensitive": not lowercase}), 2, torch.float64, **kwargs)

    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        return [scores["ter"].ter.num_edits, scores["ter"].ter.ref_length]

    def compute(self) -> Tensor:
        edits, length = self.sums[0], self.sums[1]
        return (edits / length if length else edits > 0).float()


class _ErrorRate(_Summed):
    higher_is_better = False

    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        (errors,) = (each.errors for each in scores.values())
        return [errors.substitutions + errors.deletions + errors.insertions, errors.ref_len]

    def compute(self) -> Tensor:
        return self.sums[0] / self.sums[1]


class WordErrorRate(_ErrorRate):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(calls.options("wer"), 2, **kwargs)

    def _prepare(self, text: str) -> str:
        """torchmetrics ends a word at any white space, and the service, as jiwer does, not at a lone tab."""
        return " ".join(text.split())


class CharErrorRate(_ErrorRate):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(calls.options("cer"), 2, **kwargs)

    def _prepare(self, text: str) -> str:
        """torchmetrics counts the white space at a text's ends, which the service, as jiwer does, would strip."""
        return text.translate(_VISIBLE_SPACES)


class ROUGEScore(_Summed):
    higher_is_better = True

    def __init__(
        self,
        use_stemmer: bool = False,
        *,
        accumulate: str = "best",
        rouge_keys: str | Sequence[str] = ("rouge1", "rouge2", "rougeL", "rougeLsum"),
        **kwargs: Any,
    ) -> None:
        if accumulate != "best":
            raise InvalidInput(f"accumulate={accumulate!r} is not supported; a segment's best reference counts")
        self.rouge_keys = (rouge_keys,) if isinstance(rouge_keys, str) else tuple(rouge_keys)
        options = calls.options(*self.rouge_keys, rouge={"stem": use_stemmer, "tokenize": "ascii"})
        super().__init__(options, 1 + 3 * len(self.rouge_keys), torch.float64, **kwargs)

    def _prepare(self, text: str) -> str:
        """For ROUGE-Lsum, the service takes a line as a sentence, where torchmetrics has NLTK find them."""
        if "rougeLsum" not in self.rouge_keys:
            return text
        try:
            import nltk

            return "\n".join(sentence.replace("\n", " ") for sentence in nltk.sent_tokenize(text))
        except (ImportError, LookupError):
            fix = "install nltk and run `python -m nltk.downloader punkt_tab`, or leave it out of rouge_keys"
            raise CannotProceed(f"rougeLsum needs NLTK's sentence splitter; {fix}") from None

    def _statistics(self, scores: Scores, segments: int) -> Sequence[float]:
        means = (mean for each in scores.values() for mean in (each.score, each.precision, each.recall))
        return [segments, *(segments * mean / 100 for mean in means)]

    def compute(self) -> dict[str, Tensor]:
        names = (f"{key}_{part}" for key in self.rouge_keys for part in ("fmeasure", "precision", "recall"))
        return dict(zip(names, (self.sums[1:] / self.sums[0]).float(), strict=True))
