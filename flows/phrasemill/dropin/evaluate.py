"""Stands in for Hugging Face's `evaluate`, with its keys and scales and without the hub.

`from phrasemill.dropin import evaluate`. Each function below takes the arguments of that metric's `compute`.
"""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from phrasemill.client.scoring import in_step
from phrasemill.core.errors import InvalidInput
from phrasemill.dropin import calls
from phrasemill.dropin.sacrebleu import BLEU, CHRF, TER

__all__ = ["CombinedEvaluations", "EvaluationModule", "combine", "load"]

Texts = list[str]
Groups = list[list[str]]  # The references of each prediction.
Tokenizer = Callable[[str], Sequence[str]]


class EvaluationModule:
    def __init__(self, name: str) -> None:
        self.name, self._compute = name, _METRICS[name]
        self._predictions: Texts = []
        self._references: Groups = []

    def __len__(self) -> int:
        return len(self._predictions)

    def add(self, *, prediction: str, reference: str | Sequence[str]) -> None:
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Iterable[str], references: Iterable[str | Sequence[str]]) -> None:
        columns = [("predictions", predictions), ("references", references)]
        for ours, theirs in list(in_step(columns, "give a reference, or a list of them, for each prediction")):
            self._predictions += ours
            self._references += (list(each) if _is_list(each) else [each] for each in theirs)

    def compute(self, *, predictions: Any = None, references: Any = None, **arguments: Any) -> Any:
        """Score these and whatever was added, and then forget them all. After an error, what was added stays."""
        supported = list(inspect.signature(self._compute).parameters)[2:]
        if unknown := arguments.keys() - supported:
            known = ", ".join(supported) or "none"
            raise TypeError(f"Phrasemill's {self.name} does not take {min(unknown)!r}; its arguments are: {known}")
        added = len(self)
        try:
            if predictions is not None or references is not None:
                self.add_batch(predictions=predictions, references=references)
            result = self._compute(self._predictions, self._references, **arguments)
            added = 0
            return result
        finally:
            del self._predictions[added:], self._references[added:]


class CombinedEvaluations:
    def __init__(self, modules: Sequence[tuple[str, EvaluationModule]], force_prefix: bool) -> None:
        self._modules, self._force_prefix = modules, force_prefix

    def add(self, prediction: str, reference: str | Sequence[str]) -> None:
        self.add_batch([prediction], [reference])

    def add_batch(self, predictions: Sequence[str], references: Sequence[str | Sequence[str]]) -> None:
        for _, module in self._modules:
            module.add_batch(predictions=predictions, references=references)

    def compute(self, predictions: Any = None, references: Any = None, **arguments: Any) -> dict[str, Any]:
        """One dict. A key that several metrics have gets each one's name in front."""
        names, results = [name for name, _ in self._modules], []
        for at, (name, module) in enumerate(self._modules):
            result = module.compute(predictions=predictions, references=references, **arguments)
            prefix = name if names.count(name) == 1 else f"{name}_{names[:at].count(name)}"
            results.append((prefix, result if isinstance(result, dict) else {module.name: result}))
        uses = Counter(key for _, result in results for key in result)
        return {
            f"{prefix}_{key}" if uses[key] > 1 or self._force_prefix else key: value
            for prefix, result in results
            for key, value in result.items()
        }


def load(
    path: str,
    *,
    module_type: str | None = None,
    cache_dir: object = None,
    experiment_id: object = None,
    keep_in_memory: bool = True,
) -> EvaluationModule:
    """The last three arguments say where `evaluate` may write its files. This module writes none."""
    if (name := path.removeprefix("evaluate-metric/")) == "meteor":
        raise InvalidInput(
            "evaluate's meteor is NLTK's, whose scores differ from METEOR 1.5's; for that one, call "
            "Client().score(..., metrics=['meteor'])",
            "UNKNOWN_METRIC",
        )
    if name not in _METRICS or module_type not in (None, "metric"):
        known = ", ".join(_METRICS)
        raise InvalidInput(f"there is no {module_type or 'metric'} {path!r}; the metrics are {known}", "UNKNOWN_METRIC")
    return EvaluationModule(name)


def combine(
    evaluations: Sequence[str | EvaluationModule] | Mapping[str, str | EvaluationModule], force_prefix: bool = False
) -> CombinedEvaluations:
    given = evaluations.values() if isinstance(evaluations, Mapping) else evaluations
    modules = [load(each) if isinstance(each, str) else each for each in given]
    names = list(evaluations) if isinstance(evaluations, Mapping) else [each.name for each in modules]
    return CombinedEvaluations(list(zip(names, modules, strict=True)), force_prefix)


def _sacrebleu(
    predictions: Texts,
    references: Groups,
    smooth_method: str = "exp",
    smooth_value: float | None = None,
    force: bool = False,
    lowercase: bool = False,
    tokenize: str | None = None,
    use_effective_order: bool = False,
) -> dict[str, Any]:
    metric = BLEU(lowercase, force, tokenize, smooth_method, smooth_value, effective_order=use_effective_order)
    result = metric.score_segments(predictions, references).to_dict()
    return {key: value for key, value in result.items() if key != "ratio"}


def _chrf(
    predictions: Texts,
    references: Groups,
    char_order: int = CHRF.CHAR_ORDER,
    word_order: int = CHRF.WORD_ORDER,
    beta: int = CHRF.BETA,
    lowercase: bool = False,
    whitespace: bool = False,
    eps_smoothing: bool = False,
) -> dict[str, Any]:
    metric = CHRF(char_order, word_order, beta, lowercase, whitespace, eps_smoothing)
    return metric.score_segments(predictions, references).to_dict()


def _ter(
    predictions: Texts,
    references: Groups,
    normalized: bool = False,
    ignore_punct: bool = False,
    support_zh_ja_chars: bool = False,
    case_sensitive: bool = False,
) -> dict[str, Any]:
    metric = TER(normalized, ignore_punct, support_zh_ja_chars, case_sensitive)
    return metric.score_segments(predictions, references).to_dict()


def _bleu(
    predictions: Texts, references: Groups, tokenizer: Tokenizer | None = None, max_order: int = 4, smooth: bool = False
) -> dict[str, Any]:
    """TensorFlow NMT's BLEU: from 0 to 1, against the shortest reference's length, and smoothed at every order."""
    if tokenizer:
        predictions, references = _numbered(tokenizer, predictions, references)
    bleu = {"tokenize": "none" if tokenizer else "13a", "max_ngram_order": max_order, "reference_length": "shortest"}
    found = calls.score(predictions, references, calls.options("bleu", bleu=bleu | {"force": True}))["bleu"].bleu
    orders = zip(found.counts, found.totals, strict=True)
    precisions = [(count + smooth) / max(total + smooth, 1) for count, total in orders]
    mean = math.exp(sum(map(math.log, precisions)) / max_order) if min(precisions) else 0.0
    return {
        "bleu": mean * found.bp,
        "precisions": precisions,
        "brevity_penalty": found.bp,
        "length_ratio": found.ratio,
        "translation_length": found.sys_len,
        "reference_length": found.ref_len,
    }


def _rouge(
    predictions: Texts,
    references: Groups,
    rouge_types: Sequence[str] | None = None,
    use_aggregator: bool = True,
    use_stemmer: bool = False,
    tokenizer: Tokenizer | None = None,
) -> dict[str, Any]:
    """The aggregate is the mean F1. That of `evaluate` is a random bootstrap estimate of the same mean."""
    names = ["rouge1", "rouge2", "rougeL", "rougeLsum"] if rouge_types is None else rouge_types
    if tokenizer:  # It replaces the stemmer too, and ROUGE-Lsum gives it a line at a time.
        whole = _numbered(tokenizer, predictions, references)
        texts = {"rougeLsum": _numbered(tokenizer, predictions, references, by_line=True)}
        return {name: _rouge(*texts.get(name, whole), [name], use_aggregator)[name] for name in names}
    options = calls.options(*names, segments=not use_aggregator, rouge={"stem": use_stemmer, "tokenize": "ascii"})
    scores = calls.score(predictions, references, options)
    return {name: each.score / 100 if use_aggregator else _fractions(each.segments) for name, each in scores.items()}


def _error_rate(name: str) -> Callable[..., float]:
    def compute(predictions: Texts, references: Groups) -> float:
        return calls.score(predictions, references, calls.options(name))[name].score / 100

    return compute


def _bertscore(
    predictions: Texts,
    references: Groups,
    lang: str | None = None,
    model_type: str | None = None,
    num_layers: int | None = None,
    rescale_with_baseline: bool = False,
) -> dict[str, Any]:
    bertscore = {"model": model_type, "layer": num_layers, "rescale": rescale_with_baseline}
    options = calls.options("bertscore", segments=True, language=lang, bertscore=bertscore)
    score = calls.score(predictions, references, options)["bertscore"]
    return {
        "precision": _fractions(score.segment_parts.precisions),
        "recall": _fractions(score.segment_parts.recalls),
        "f1": _fractions(score.segments),
        "hashcode": score.signature,
    }


def _is_list(references: object) -> bool:
    return isinstance(references, Iterable) and not isinstance(references, str | bytes | Mapping)


def _numbered(
    tokenizer: Tokenizer, predictions: Texts, references: Groups, by_line: bool = False
) -> tuple[Texts, Groups]:
    """The texts with a number for each of the caller's tokens, since those may hold spaces."""
    numbers: dict[str, int] = {}

    def convert(text: str) -> str:
        lines = map(tokenizer, filter(None, text.split("\n")) if by_line else [text])
        return "\n".join(" ".join(str(numbers.setdefault(token, len(numbers))) for token in line) for line in lines)

    return list(map(convert, predictions)), [list(map(convert, group)) for group in references]


def _fractions(percentages: Iterable[float]) -> list[float]:
    return [each / 100 for each in percentages]


_METRICS: dict[str, Callable[..., Any]] = {
    "sacrebleu": _sacrebleu,
    "bleu": _bleu,
    "chrf": _chrf,
    "ter": _ter,
    "rouge": _rouge,
    "wer": _error_rate("wer"),
    "cer": _error_rate("cer"),
    "bertscore": _bertscore,
}
