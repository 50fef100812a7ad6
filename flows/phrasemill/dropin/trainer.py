"""A `compute_metrics` for Hugging Face's `Seq2SeqTrainer`."""

from collections.abc import Sequence
from typing import Any

from phrasemill.core.errors import InvalidInput
from phrasemill.dropin import calls


class ComputeMetrics:
    """Decodes generated ids and labels, and returns each metric's score from 0 to 100, and `gen_len`.

    `Seq2SeqTrainer(..., compute_metrics=ComputeMetrics(tokenizer, ["bleu", "rougeL"]))`. The trainer gathers every
    rank's predictions before it calls this.
    """

    def __init__(self, tokenizer: Any, metrics: Sequence[str] = ("bleu",), **options: Any) -> None:
        """`options` are fields of `ScoreOptions`, such as `language="zh"` or `rouge={"stem": True}`."""
        self._tokenizer = tokenizer
        self._options = calls.options(*([metrics] if isinstance(metrics, str) else metrics), **options)
        self._hypotheses: list[str] = []
        self._references: list[str] = []
        self._tokens = 0

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """Under `batch_eval_metrics`, the trainer calls this for each batch, and sets `compute_result` for the last."""
        ids, labels = prediction[0], prediction[1]
        ids = ids[0] if isinstance(ids, tuple) else ids
        if ids.ndim != 2:
            raise InvalidInput("the predictions are logits, not generated ids; set predict_with_generate=True")
        generated = self._unpadded(ids)
        self._hypotheses += self._decode(generated)
        self._references += self._decode(self._unpadded(labels))
        self._tokens += sum(map(len, generated))
        if not compute_result:
            return {}
        hypotheses, references, tokens = self._hypotheses, self._references, self._tokens
        self._hypotheses, self._references, self._tokens = [], [], 0
        scores = calls.score(hypotheses, references, self._options)
        return {name: each.score for name, each in scores.items()} | {"gen_len": tokens / len(hypotheses)}

    def _unpadded(self, ids: Any) -> list[list[int]]:
        """Batches are padded with the tokenizer's id, and to one another's length with -100."""
        padding = self._tokenizer.pad_token_id
        return [[token for token in row if token >= 0 and token != padding] for row in ids.tolist()]

    def _decode(self, rows: list[list[int]]) -> list[str]:
        return [self._tokenizer.decode(row, skip_special_tokens=True).strip() for row in rows]
